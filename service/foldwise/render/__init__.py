"""Exports, plots and pages."""
