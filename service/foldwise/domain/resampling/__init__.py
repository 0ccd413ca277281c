"""From plans to folds."""
