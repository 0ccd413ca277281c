"""Choose from the table what a request leaves out of its plans: a repeated subject, or a time order."""
