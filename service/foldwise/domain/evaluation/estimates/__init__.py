"""Estimate how well a search's winner will do on new rows."""
