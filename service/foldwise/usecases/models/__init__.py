"""Fit, read, call and export models, trees among them."""
