"""The types that every part of the domain shares: tables, targets, predictions, errors and limits."""
