"""Route rows through a tree to their leaves."""
