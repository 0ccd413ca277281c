"""Combine a row's repeats, class weight and sample weight into the weight that a tree gives it."""

from math import isclose

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.base_params import BaseTreeParams, named_class_weights
from foldwise.domain.trees.structure import Records

# No weight is less than this share of the heaviest. Fractions of a lighter one could underflow to 0, which
# has no logarithm.
_MIN_RELATIVE_WEIGHT = 1e-60
# Gains square the weights, so the heaviest must lie between this and its inverse.
_MAX_WEIGHT = 1e30


def apply_weights(task: Task, samples: Records, params: BaseTreeParams) -> Records:
    """Weigh samples whose weight is so far their number of repeats, and drop those left with none."""
    sizes_are_weights = params.traits.growth.sizes_are_weights
    if task.weight is not None:
        rows = samples["row"]
        samples["weight"] *= task.weights_in_rows(rows) if sizes_are_weights else task.weight[rows]
    n_rows = float(samples["weight"].sum())
    if params.class_weight is not None:
        samples["weight"] *= _class_weights(task, samples, params)

    heaviest = samples["weight"].max()
    if not heaviest:
        raise InvalidInput("Every row of a training part has a weight of 0.")
    if samples["weight"].min() <= heaviest * _MIN_RELATIVE_WEIGHT:
        samples = samples[samples["weight"] > 0]
        samples["weight"] = samples["weight"].clip(heaviest * _MIN_RELATIVE_WEIGHT)

    if sizes_are_weights and not task.follows_first_release:
        _rescale_to_rows(samples, n_rows)
    elif not 1 / _MAX_WEIGHT < heaviest < _MAX_WEIGHT:
        samples["weight"] /= heaviest
    return samples


def _class_weights(task: Task, samples: Records, params: BaseTreeParams) -> Floats:
    """Return each sample's class weight. "balanced" gives all classes the same total, as in scikit-learn."""
    classes = samples["y"].astype(np.intp)
    weights: Floats
    if params.class_weight == "balanced":
        counts = np.bincount(classes, samples["count"])
        weights = counts.sum() / (np.count_nonzero(counts) * counts[classes])
    else:
        weights = np.array(named_class_weights(params, task.target))[classes]
    return weights


def _rescale_to_rows(samples: Records, n_rows: float) -> None:
    """Make the weights add up to the number of rows that the samples stand for, whatever the class weights.

    C4.5 reads a weight as a number of rows, in its minimum leaf size, its threshold penalty and its error
    estimates.
    """
    total_weight = samples["weight"].sum()
    if not isclose(total_weight, n_rows, rel_tol=1e-12):
        samples["weight"] = samples["weight"] / total_weight * n_rows
