"""Select subtrees of a grown tree. The entries of `pruners` are built from these methods."""
