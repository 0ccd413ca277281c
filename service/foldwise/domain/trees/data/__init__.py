"""Prepare a table's columns and a training set for growing trees."""
