"""HTML pages. Each is self-contained: no script, and nothing to fetch."""
