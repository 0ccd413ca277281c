"""Metrics, curves, intervals and statistical tests."""
