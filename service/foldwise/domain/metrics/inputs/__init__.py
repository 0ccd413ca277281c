"""Read the true values and predictions that a user supplies."""
