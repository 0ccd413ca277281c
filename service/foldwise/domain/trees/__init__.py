"""ID3, C4.5 and CART on one compiled engine. Its stages, in order:

ranking, levels            sort each column once, and number the values of those that have few
training, words            settle a training part; lay out the root
grower, grow               the growing loop, on threads, in the arrays of `workspace`
  focus, counting            ready a node's samples, and condense its few-valued columns
  choice                     each column's offer, by `thresholds` or `categories` on `impurity`
  rules, surrogates          write the winner down
  partition                  sort the node into its branches
cuts, shaping              each candidate's tree, as a cut of a shared one
pruning, complexity, raising, validation
routing, descent           send rows down a tree

The rest of the program uses `params`, `fit`, `candidates`, `tree`, `predict`, `scores`, `warm_up`,
`ranking.rank_columns` and `complexity.pruning_path`.
"""
