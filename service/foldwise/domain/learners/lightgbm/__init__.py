"""Gradient boosting by the LightGBM library."""
