"""Run a grid search with cross-validation."""
