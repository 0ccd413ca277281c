"""The steps before and after a learner, written once for every algorithm."""
