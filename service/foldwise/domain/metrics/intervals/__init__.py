"""Confidence intervals for metrics."""
