"""HTTP: parse, make one call, return."""
