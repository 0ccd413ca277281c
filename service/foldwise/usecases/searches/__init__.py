"""Start a cross-validation job, and read or compare what it found."""
