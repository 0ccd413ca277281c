"""Prepare a training set for growing trees.

Fill values, category codes and quantiles are learned from its rows alone. Only the sort order of the columns
is shared with the rest of the table, so nothing leaks from a test fold.
"""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Flags, Floats, Rows
from foldwise.domain.tasks.preprocess import learn_fills
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.base_params import BaseTreeParams
from foldwise.domain.trees.data.addresses import floats_at
from foldwise.domain.trees.data.bins import BinnedColumns
from foldwise.domain.trees.data.presort import rank_columns
from foldwise.domain.trees.data.weights import apply_weights
from foldwise.domain.trees.jit import kernel
from foldwise.domain.trees.prediction.routing import FeatureMatrix, read_column
from foldwise.domain.trees.splitting.midpoints import write_midpoints
from foldwise.domain.trees.structure import Records
from foldwise.domain.trees.tree import Feature

# These are the kinds of split that a feature can have.
THRESHOLD, SUBSETS, ONE_AGAINST_REST, MULTIWAY = range(4)

FEATURE_INFO = np.dtype(
    [
        ("split_kind", "i4"),
        ("n_categories", "i4"),  # Only the categories in the training set count.
        ("in_average_gain", "i8"),  # The feature counts towards C4.5's average gain.
    ]
)
SAMPLE = np.dtype(
    [
        ("row", "i4"),
        ("repeats", "i4"),  # A bootstrap may draw a row several times.
        ("y", "f8"),
        ("weight", "f8"),
        ("count", "f8"),  # This is `repeats` times the fraction of the row that has reached the node.
    ]
)

# Subsets of many rare categories fit noise, so `encode: "auto"` splits such a column one category at a time.
_MAX_CATEGORIES_FOR_SUBSETS = 32
_MIN_ROWS_PER_CATEGORY = 10
# C4.5 leaves a feature out of its average gain if it has this many categories per row.
_C45_MANY_CATEGORIES = 0.3


class TrainingArrays(NamedTuple):
    """The part of a training set that the kernels read."""

    matrix: FeatureMatrix
    order: Rows
    """The sort order of the whole table, as in `presort.PresortedColumns`."""
    is_new_value: Flags
    feature_info: Records
    repeats: Codes
    """How often each row of the table occurs in the training set."""
    quantile_edges: Floats
    """The only thresholds to try, in shape (features, quantiles) and padded with infinity.

    With no quantiles, every midpoint is tried.
    """


@dataclass(frozen=True, eq=False)
class TrainingSet:
    task: Task
    arrays: TrainingArrays
    bins: BinnedColumns
    samples: Records
    """One SAMPLE for each distinct row, in ascending order of row."""
    seen_categories: Flags
    """Whether each category of `arrays.matrix.codes` occurs in the samples."""

    def read_feature(self, feature: int, samples: Records) -> Floats:
        return read_column(self.arrays.matrix, feature, samples["row"])

    def features(self) -> tuple[Feature, ...]:
        """Describe the features as a fitted tree stores them."""
        matrix = self.arrays.matrix
        features = []
        for column, offset, fill in zip(
            self.task.features, matrix.offsets, matrix.fills.tolist(), strict=True
        ):
            seen = self.seen_categories[offset : offset + len(column.categories)]
            categories = tuple(compress(column.categories, seen))
            features.append(Feature(column.name, column.type, categories, None if np.isnan(fill) else fill))
        return tuple(features)


def weigh_rows(task: Task, train: Rows, params: BaseTreeParams) -> Records:
    """Return the samples of the rows `train`. As in scikit-learn, a row of weight 0 is left out."""
    repeats = np.bincount(train)
    rows = np.flatnonzero(repeats)
    samples = np.empty(len(rows), SAMPLE)
    samples["row"] = rows
    samples["y"] = task.y[rows]
    samples["repeats"] = samples["count"] = samples["weight"] = repeats[rows]
    return apply_weights(task, samples, params)


def prepare_training_set(task: Task, samples: Records, params: BaseTreeParams, threads: int) -> TrainingSet:
    addresses, order, is_new_value, bins = rank_columns(task.features, threads)
    rows = np.repeat(samples["row"], samples["repeats"])
    repeats = np.zeros(order.shape[1], np.int32)
    repeats[samples["row"]] = samples["repeats"]

    # A categorical column gets one extra code, in case its missing cells become a category of their own.
    n_codes = np.array([len(one.categories) + 1 if one.type == "categorical" else 0 for one in task.features])
    is_categorical = n_codes > 0
    offsets = np.where(is_categorical, n_codes.cumsum() - n_codes, -1).astype(np.int32)
    fills = learn_fills(task, rows).astype(np.float64)
    matrix = FeatureMatrix(addresses, offsets, np.empty(n_codes.sum()), fills)
    seen_categories = np.zeros(len(matrix.codes), np.bool_)
    feature_info = np.zeros(len(n_codes), FEATURE_INFO)
    feature_info["n_categories"] = n_codes
    _encode_categories(matrix, rows, seen_categories, feature_info)
    _choose_split_kinds(feature_info, is_categorical, len(rows), params, task.spec.preprocess.encode)

    edges = np.empty((len(n_codes), 0))
    if params.quantiles:
        edges = _quantile_edges(matrix, rows, params.quantiles)
    arrays = TrainingArrays(matrix, order, is_new_value, feature_info, repeats, edges)
    return TrainingSet(task, arrays, bins, samples, seen_categories)


@kernel
def _encode_categories(matrix: FeatureMatrix, rows: Rows, seen: Flags, feature_info: Records) -> None:
    """Number the categories that occur in the rows from 0, and translate each fill value to that numbering.

    `n_categories` comes in as the number of the table's codes, and goes out as the number that occur.
    """
    for feature in range(len(feature_info)):
        offset = matrix.offsets[feature]
        if offset < 0:
            continue
        info = feature_info[feature]
        fill = matrix.fills[feature]
        has_fill = not np.isnan(fill)
        # The extra code can occur only if it is the fill value.
        n_unseen = info.n_categories - (fill != info.n_categories - 1)
        for row in rows:
            value = floats_at(matrix.addresses[feature])[row]
            if has_fill or not np.isnan(value):
                category = offset + int(fill if np.isnan(value) else value)
                n_unseen -= not seen[category]
                seen[category] = True
            if n_unseen == 0:
                break
        end = offset + info.n_categories
        info.n_categories = 0
        for category in range(offset, end):
            matrix.codes[category] = info.n_categories if seen[category] else np.nan
            info.n_categories += seen[category]
        if has_fill:
            matrix.fills[feature] = matrix.codes[offset + int(fill)]
        for category in range(offset, end):
            if not seen[category]:
                matrix.codes[category] = matrix.fills[feature]


def _choose_split_kinds(
    feature_info: Records, is_categorical: Flags, n_rows: int, params: BaseTreeParams, encode: str
) -> None:
    n_categories = feature_info["n_categories"]
    are_rare = (n_categories > _MAX_CATEGORIES_FOR_SUBSETS) & (n_rows < _MIN_ROWS_PER_CATEGORY * n_categories)
    one_at_a_time = (encode == "one_hot") | (are_rare & (encode == "auto"))
    binary_kinds = np.where(one_at_a_time, ONE_AGAINST_REST, SUBSETS)
    categorical_kinds = MULTIWAY if params.traits.growth.multiway else binary_kinds
    feature_info["split_kind"] = np.where(is_categorical, categorical_kinds, THRESHOLD)
    # If every feature has many categories, they all count towards the average gain.
    has_many = n_categories >= _C45_MANY_CATEGORIES * n_rows - 1e-6
    feature_info["in_average_gain"] = ~has_many | has_many.all()


def _quantile_edges(matrix: FeatureMatrix, rows: Rows, n_quantiles: int) -> Floats:
    """Place up to `n_quantiles` thresholds in each numeric column, at equal shares of its known values."""
    edges = np.full((len(matrix.addresses), min(n_quantiles, len(rows))), np.inf)
    for feature in np.flatnonzero(matrix.offsets < 0).tolist():
        column = read_column(matrix, feature, rows)
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        gaps = np.arange(len(values) - 1)
        if len(gaps) > n_quantiles:
            wanted = counts.sum() * np.arange(1, n_quantiles + 1) / (n_quantiles + 1)
            gaps = np.unique(counts.cumsum().searchsorted(wanted).clip(max=gaps[-1]))
        write_midpoints(values[gaps], values[gaps + 1], edges[feature])
    return edges
