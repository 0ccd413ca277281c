"""Learners that scikit-learn fits. Each fitted estimator is turned into plain arrays, which predict."""
