"""The pruners that the `pruning` parameter can name. A new one is a file here and a line in `registry`."""
