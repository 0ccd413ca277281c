"""Cross-validate, search and estimate."""
