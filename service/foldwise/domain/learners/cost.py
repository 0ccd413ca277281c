"""How long fits will roughly take. The constants are CPU seconds on one core of a 2.4 GHz x86-64 server."""

from math import log2, sqrt
from typing import NamedTuple

from foldwise.domain.tasks.task import Task


class RoughCost(NamedTuple):
    """What it takes one learner to fit some candidates on one training part."""

    fit_seconds: list[float]
    """For each group of candidates that share a fit."""
    least_share: float
    """The share of that time which even an easy table on a quick machine needs."""
    uses_threads: bool
    """Whether one fit gets quicker with more cores."""
    least_bytes: float = 0
    """The memory that the largest of the models cannot do without."""


def tree_levels(n_rows: int, max_depth: int | None) -> float:
    """How many levels the average row passes in a balanced tree."""
    levels = log2(max(n_rows, 2))
    return levels if max_depth is None or max_depth < 0 else min(levels, max_depth)


def trees_per_round(task: Task) -> int:
    """Past two classes, boosting grows a tree for each class."""
    n_classes = len(task.target.classes)
    return n_classes if n_classes > 2 else 1


def count_tried_features(max_features: str | float | None, task: Task) -> float:
    """About how many features a split looks at, by scikit-learn's `max_features`."""
    n_features = len(task.features)
    if isinstance(max_features, str):
        return log2(n_features + 1) if max_features == "log2" else sqrt(n_features)
    if isinstance(max_features, float):
        return max(1, max_features * n_features)
    return min(max_features or n_features, n_features)
