"""Ways to examine a fitted model."""
