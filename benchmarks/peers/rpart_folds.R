# Prints the seconds that ten full trees take to fit, and their mean accuracy. Arguments: adult.csv, a seed.
arguments <- commandArgs(trailingOnly = TRUE)
adult <- read.csv(arguments[1], na.strings = "?", stringsAsFactors = TRUE)
set.seed(as.integer(arguments[2]))
fold <- sample(rep_len(1:10, nrow(adult)))
# Without the work that Foldwise's default tree does not do either.
control <- rpart::rpart.control(cp = 0, minsplit = 2, minbucket = 1, xval = 0, maxcompete = 0, maxsurrogate = 0)
seconds <- system.time(
  trees <- lapply(1:10, function(k) rpart::rpart(income ~ ., adult[fold != k, ], control = control))
)[["elapsed"]]
right <- sapply(1:10, function(k) mean(predict(trees[[k]], adult[fold == k, ], type = "class") == adult$income[fold == k]))
cat(seconds, mean(right))
