"""Explain a search's result, and warn of what weakens it."""
