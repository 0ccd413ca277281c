"""Predict with many candidates from one growth, exactly as each would if it were fitted alone.

A node's draws depend only on its tree's number and its path from the root. So the first trees of a forest
are the smaller forest, and a tree that is cut at a depth or a node size is the tree grown with that limit.
Each batch of trees is used as soon as it is grown, and the forest is never held in memory.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.forest.batches import grow_batches
from foldwise.domain.forest.buffers import Batch, ForestSettings
from foldwise.domain.forest.grow import may_split
from foldwise.domain.forest.predict import Cells, add_leaf_values, read_cells, write_means
from foldwise.domain.forest.structure import count_outputs
from foldwise.domain.forest.training import RankedSamples, rank_samples
from foldwise.domain.trees.data.training import TrainingSet
from foldwise.domain.trees.jit import kernel
from foldwise.domain.trees.structure import Records

_MAX_COMBINATIONS_PER_ROW = 10


class ForestCandidate(NamedTuple):
    n_trees: int
    settings: ForestSettings

    @property
    def limits(self) -> tuple[int, int]:
        return self.settings.max_depth, self.settings.min_samples_split


def predict_candidates(
    training: TrainingSet, rows: Rows, candidates: Sequence[ForestCandidate], threads: int
) -> Predictions:
    """The candidates may differ only in their number of trees, `max_depth` and `min_samples_split`."""
    limits = sorted({candidate.limits for candidate in candidates})
    depths, split_sizes = zip(*limits, strict=True)
    settings = candidates[0].settings._replace(max_depth=max(depths), min_samples_split=min(split_sizes))
    sizes = sorted({candidate.n_trees for candidate in candidates})
    distinct_rows, places = _samples_first(training, rows)
    cells = read_cells(training.arrays.matrix, distinct_rows)
    ranked = rank_samples(training)
    routed: slice | Rows = slice(None)
    if _may_repeat_often(ranked):
        # Equal rows share one prediction, which spares routing them and makes them quicker to score.
        routed, group_of_row = _group_equal_rows(cells)
        cells = cells[routed]
        places = group_of_row[places]
    n_rows = len(cells)

    totals = np.zeros((n_rows, len(limits), count_outputs(settings.n_classes)))
    predictions = np.empty((len(candidates), n_rows, max(settings.n_classes, 1)))
    n_grown = 0
    for batch in grow_batches(ranked, settings, sizes, len(distinct_rows), threads):
        values = batch.values if len(limits) == 1 else _values_by_limits(batch, limits)
        starts = np.ascontiguousarray(batch.reached[:, routed])
        add_leaf_values(batch.splits, starts, values, cells, totals.reshape(n_rows, -1))
        n_grown += len(batch.roots)
        if n_grown in sizes:
            for candidate, means in zip(candidates, predictions, strict=True):
                if candidate.n_trees == n_grown:
                    write_means(totals[:, limits.index(candidate.limits)], n_grown, means)
    index = places + n_rows * np.arange(len(candidates), dtype=np.int32)[:, None]
    return Predictions(predictions.reshape(len(candidates) * n_rows, -1), index)


def _samples_first(training: TrainingSet, rows: Rows) -> tuple[Rows, Rows]:
    """Return the rows of the samples followed by the rest of `rows`, and where each of `rows` is in that."""
    sample_rows = training.samples["row"]
    is_other = np.zeros(len(training.task.y), np.bool_)
    is_other[rows] = True
    is_other[sample_rows] = False
    distinct_rows = np.concatenate([sample_rows, np.flatnonzero(is_other)], dtype=np.int32)
    places = np.empty(len(is_other), np.int32)
    places[distinct_rows] = np.arange(len(distinct_rows))
    return distinct_rows, places[rows]


def _may_repeat_often(ranked: RankedSamples) -> bool:
    """Whether the features' values have so few combinations that it pays to look for equal rows."""
    n_combinations = prod(ranked.features["missing_key"].clip(1).tolist())
    return bool(n_combinations <= _MAX_COMBINATIONS_PER_ROW * len(ranked.keys))


def _group_equal_rows(cells: Cells) -> tuple[Rows, Rows]:
    """Return one row of each group of equal rows, and each row's group."""
    groups = pd.DataFrame(cells, copy=False).groupby(list(range(cells.shape[1])), sort=False)
    group_of_row = groups.ngroup().to_numpy(np.int32)
    members = np.empty(groups.ngroups, np.int32)
    members[group_of_row] = np.arange(len(cells))
    return members, group_of_row


def _values_by_limits(batch: Batch, limits: Sequence[tuple[int, int]]) -> Floats:
    """Return what a row that reaches each node is predicted under each pair of limits, side by side."""
    values = np.empty((len(batch.nodes), len(limits) * batch.values.shape[1]))
    by_column = np.repeat(np.array(limits, np.int32), batch.values.shape[1], axis=0)
    max_depths, split_sizes = by_column.T.copy()
    _cut_trees(batch.nodes, batch.values, max_depths, split_sizes, values)
    return values


@kernel
def _cut_trees(
    nodes: Records, own: Floats, max_depths: NDArray[np.int32], split_sizes: NDArray[np.int32], values: Floats
) -> None:
    """A node whose parent may not split takes its parent's value, and so that of the last node left."""
    n_outputs = own.shape[1]
    for node in range(len(nodes)):
        is_root = nodes[node].parent < 0
        parent = np.uint32(node if is_root else nodes[node].parent)
        output = 0
        for column in range(values.shape[1]):
            exists = is_root | may_split(nodes[parent], max_depths[column], split_sizes[column])
            own_value = own[node, np.uint32(output)]
            inherited = values[parent, column]
            values[node, column] = own_value if exists else inherited
            output = output + 1 if output + 1 < n_outputs else 0
