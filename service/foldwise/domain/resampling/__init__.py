"""Resampling: the plans that divide rows into training and test parts, and the folds that they make."""
