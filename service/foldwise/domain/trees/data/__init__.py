"""Prepare a table's columns and a training part for growing trees."""
