"""Random forests (Breiman, 2001) that use the split scans of `domain.trees`, whose terms apply here too.

A single tree tries every column, and so keeps them all sorted. A forest's node tries a few, so it moves only
its samples and sorts a column when it draws one.

training    Replace each cell of the training rows by its rank.
sampling    Draw each tree's rows and each node's features.
columns     Build a node's sorted column for one feature, by counting or by sorting.
node_stats  Summarise a node's samples.
splitter    Find the best split among the features that a node draws.
grow        Grow a batch of trees into the arrays of `buffers`.
batches     Grow the batches of a forest on several threads, and hand them over in order.
fit         Join the batches into a `structure.Forest`.
candidates  Predict with many sizes, depths and split minimums from one growth.
predict     Route rows to their leaves, and add up the leaves' values.
shapley     Explain a prediction by each feature's contribution.
"""
