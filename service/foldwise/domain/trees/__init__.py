"""ID3, C4.5 and CART on one compiled engine.

A fit passes through these packages in order:

data        Presort and bin the table's columns, and prepare a training set.
growing     Grow a tree depth first, partitioning the samples of each node among its children.
splitting   Find the best split of one node, from sorted columns or from histograms.
pruning     Select subtrees: pre-pruning by size limits, and the methods that the pruners use.
pruners     Hold one registry entry for each value of the `pruning` parameter.
prediction  Route rows to their leaves.

`algorithms` declares how the three algorithms differ, and `params` checks a user's parameters. `fit` fits one
tree, and `candidates` fits many that share their growth. `tree` holds the result.

These terms have one meaning throughout:

row       A row number of the table.
sample    A distinct training row with its target and weight: a `data.training.SAMPLE` record.
position  The index of a sample within its node.
size      What `min_samples_leaf` and `min_samples_split` measure: rows, or for C4.5 weight.
entry     One element of a sorted column (see `data.sorted_columns`).
bin       One distinct value of a column that has few (see `data.bins`).
bucket    The part of a histogram that adds up one bin and one class (see `splitting.histogram`).
sums      The sufficient statistics of a set of samples (see `splitting.impurity`).
gain      The decrease in weight times impurity that a split brings.
rule      A test of one feature: a node's primary split, or one of its surrogates.
"""
