"""Every algorithm as a learner, and what it fits as a model."""
