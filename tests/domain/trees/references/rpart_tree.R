# Usage: Rscript rpart_tree.R TABLE.csv class|anova FOLDER
# Fits rpart on a table with the target y and the weights w, and writes its nodes, rules and leaves to FOLDER.
library(rpart)
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1], na.strings = "", stringsAsFactors = TRUE, check.names = FALSE)
weights <- table$w
table$w <- NULL
names <- names(table)
names(table) <- make.names(names)

# A negative cp keeps the splits that lower the impurity without lowering the errors.
control <- rpart.control(cp = -1, minsplit = 20, minbucket = 7, maxdepth = 4, xval = 0, maxcompete = 0)
tree <- rpart(y ~ ., table, weights = weights, method = arguments[2], control = control)

original <- function(features) names[match(features, names(table))]
save <- function(frame, name) write.csv(frame, file.path(arguments[3], name), row.names = FALSE, na = "")
nodes <- tree$frame
save(data.frame(id = rownames(nodes), rows = nodes$n, weight = nodes$wt, feature = original(nodes$var),
                value = nodes$yval), "nodes.csv")
save(data.frame(leaf = rownames(nodes)[tree$where]), "leaves.csv")
root <- tree$splits[seq_len(1 + nodes$nsurrogate[1]), , drop = FALSE]
save(data.frame(feature = original(rownames(root)), improve = root[, "improve"],
                threshold = ifelse(abs(root[, "ncat"]) == 1, root[, "index"], NA)), "root_rules.csv")
