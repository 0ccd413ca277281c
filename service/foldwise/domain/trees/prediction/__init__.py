"""Send rows down a tree."""
