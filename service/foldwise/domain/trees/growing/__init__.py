"""Grow a tree node by node."""
