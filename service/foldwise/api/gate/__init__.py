"""Answer heavy requests in worker processes, a bounded number at a time."""
