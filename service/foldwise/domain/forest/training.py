"""Prepare the training rows once for all the trees of a forest."""

from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.forest.structure import MAX_SUBSET_CATEGORIES
from foldwise.domain.trees.data.addresses import floats_at
from foldwise.domain.trees.data.training import ONE_AGAINST_REST, SUBSETS, THRESHOLD, TrainingSet
from foldwise.domain.trees.jit import kernel
from foldwise.domain.trees.prediction.routing import FeatureMatrix
from foldwise.domain.trees.structure import Records
from foldwise.domain.trees.tree import are_unequal

RANKED_FEATURE = np.dtype(
    [
        ("first_value", "i8"),  # This is where the feature starts in `distinct_values`.
        ("missing_key", "i4"),  # The key of a missing cell is the number of distinct values.
        ("split_kind", "i2"),
        ("is_categorical", "i2"),
    ]
)


class RankedSamples(NamedTuple):
    """The distinct training rows, in the order of `TrainingSet.samples`."""

    keys: Codes
    """Each cell's rank among its feature's distinct values, in shape (samples, features).

    A category's rank is its code. One sample's keys lie together, so a small node stays in the CPU's cache.
    """
    distinct_values: Floats
    features: Records
    y: Floats
    weights: Floats
    cumulative_shares: Floats
    """The share of the weight in the samples up to each one. It is empty if all weights are equal."""
    guide_table: Codes
    """For each i, the first sample whose cumulative share is above i / samples."""


def rank_samples(training: TrainingSet) -> RankedSamples:
    arrays = training.arrays
    n_samples = len(training.samples)
    n_features, n_rows = arrays.order.shape
    sample_of_row = np.full(n_rows, -1, np.int32)
    sample_of_row[training.samples["row"]] = np.arange(n_samples)

    features = np.zeros(n_features, RANKED_FEATURE)
    features["is_categorical"] = arrays.matrix.offsets >= 0
    features["split_kind"] = _split_kinds(arrays.feature_info)
    keys = np.empty((n_samples, n_features), np.int32)
    # A fill value may add one distinct value to each feature.
    distinct_values = np.empty(np.count_nonzero(arrays.is_new_value) + n_features)
    _rank_cells(arrays.matrix, arrays.order, sample_of_row, keys, distinct_values, features)

    weights = training.samples["weight"] / training.samples["weight"].max()
    cumulative_shares = np.empty(0)
    if are_unequal(weights):
        cumulative_shares = weights.cumsum()
        cumulative_shares /= cumulative_shares[-1]
    steps = np.arange(len(cumulative_shares)) / n_samples
    guide_table = cumulative_shares.searchsorted(steps, side="right").astype(np.int32)
    y = training.samples["y"].copy()
    return RankedSamples(keys, distinct_values, features, y, weights, cumulative_shares, guide_table)


def _split_kinds(feature_info: Records) -> Codes:
    kinds: Codes = feature_info["split_kind"].copy()
    n_categories = feature_info["n_categories"]
    # A threshold, with the missing cells on either side, makes every subset of two categories.
    kinds[n_categories <= 2] = THRESHOLD
    kinds[(kinds == SUBSETS) & (n_categories > MAX_SUBSET_CATEGORIES)] = ONE_AGAINST_REST
    return kinds


@kernel
def _rank_cells(
    matrix: FeatureMatrix,
    order: Rows,
    sample_of_row: Codes,
    keys: Codes,
    distinct_values: Floats,
    features: Records,
) -> None:
    """Rank the cells by walking each presorted column, in which the missing cells come last."""
    first_value = 0
    for feature in range(len(features)):
        cells = floats_at(matrix.addresses[feature])
        offset = matrix.offsets[feature]
        fill = matrix.fills[feature]
        values = distinct_values[first_value:]
        n_values = 0
        fill_key = -1
        for row in order[feature]:
            sample = sample_of_row[row]
            if sample < 0:
                continue
            value = cells[row]
            is_missing = np.isnan(value)
            if offset >= 0 and not is_missing:
                value = matrix.codes[offset + int(value)]
            # The fill value takes its place in the order, even if no known cell equals it.
            if fill_key < 0 and not np.isnan(fill) and (is_missing or fill <= value):
                fill_key = n_values
                values[n_values] = fill
                n_values += 1
            if is_missing:
                keys[sample, feature] = n_values if fill_key < 0 else fill_key
                continue
            if n_values == 0 or value > values[n_values - 1]:
                values[n_values] = value
                n_values += 1
            keys[sample, feature] = n_values - 1
        features[feature].first_value = first_value
        features[feature].missing_key = n_values
        first_value += n_values
