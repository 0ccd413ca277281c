"""Turn a request into a study that is ready to run: its task, folds, candidates and metrics."""
