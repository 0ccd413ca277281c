"""Calibrate a model and choose its decision threshold, on rows held out of its own training part."""
