"""Choose a subtree of a grown tree."""
