"""What to learn from a table, and how to prepare it."""
