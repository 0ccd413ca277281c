"""HTML pages. None loads anything from another host, and only the progress page has a script."""
