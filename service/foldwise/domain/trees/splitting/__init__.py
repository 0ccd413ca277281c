"""Find the best split of a node."""
