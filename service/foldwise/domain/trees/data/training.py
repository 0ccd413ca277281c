"""One training part, ready to grow trees on. Only the order of the rows comes from outside it."""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Flags, Floats, Rows
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.tasks.preprocess import learn_fills
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.data.addresses import floats_at
from foldwise.domain.trees.data.bins import Levels
from foldwise.domain.trees.data.presort import rank_columns
from foldwise.domain.trees.jit import kernel
from foldwise.domain.trees.params import TreeParams, named_class_weights
from foldwise.domain.trees.prediction.routing import Cells, column_cells
from foldwise.domain.trees.splitting.midpoints import write_midpoints
from foldwise.domain.trees.structure import Records
from foldwise.domain.trees.tree import Feature

# How a column is split.
THRESHOLD, SUBSETS, ONE_AGAINST_REST, MULTIWAY = range(4)

COLUMN = np.dtype([("kind", "i4"), ("n_codes", "i4"), ("in_average", "i8")])
# `count` is the repeats of a row, times the share of it that has come this far.
SAMPLE = np.dtype([("row", "i4"), ("repeats", "i4"), ("y", "f8"), ("weight", "f8"), ("count", "f8")])

# A share of the heaviest weight. Shares of a lighter one could underflow to 0, which has no logarithm.
_LIGHTEST = 1e-60


class Source(NamedTuple):
    """What the kernels read of a training part."""

    cells: Cells
    order: Rows
    rises: Flags
    columns: Records
    repeats: Codes
    """How often each row of the table was drawn."""
    edges: Floats
    """(features, quantiles): the only thresholds to try, padded with infinity. No quantiles: try all."""


@dataclass(frozen=True, eq=False)
class Training:
    task: Task
    source: Source
    levels: Levels
    samples: Records
    """One for each distinct row, ascending."""
    seen: Flags
    """Which of `source.cells.codes` occur in the samples."""

    def cells_of(self, feature: int, samples: Records) -> Floats:
        return column_cells(self.source.cells, feature, samples["row"])

    def features(self) -> tuple[Feature, ...]:
        cells = self.source.cells
        return tuple(
            Feature(
                column.name,
                column.type,
                tuple(compress(column.categories, self.seen[offset : offset + len(column.categories)])),
                None if np.isnan(fill) else fill,
            )
            for column, offset, fill in zip(
                self.task.features, cells.offsets, cells.fills.tolist(), strict=True
            )
        )


def weigh_rows(task: Task, train: Rows, params: TreeParams) -> Records:
    """The samples of `train`. As in scikit-learn, a row of no weight is as good as absent."""
    repeats = np.bincount(train)
    rows = np.flatnonzero(repeats)
    samples = np.empty(len(rows), SAMPLE)
    samples["row"], samples["y"] = rows, task.y[rows]
    samples["repeats"] = samples["count"] = samples["weight"] = repeats[rows]
    if params.class_weight is not None:
        classes = samples["y"].astype(np.intp)
        if params.class_weight == "balanced":
            counts = np.bincount(classes, samples["count"])
            samples["weight"] *= len(train) / (np.count_nonzero(counts) * counts[classes])
        else:
            samples["weight"] *= np.array(named_class_weights(params, task.target))[classes]
    if task.weight is not None:
        samples["weight"] *= task.weight[rows]
    heaviest = samples["weight"].max()
    if not heaviest:
        raise InvalidInput("Every row of a training part has a weight of 0.")
    if samples["weight"].min() <= heaviest * _LIGHTEST:
        samples = samples[samples["weight"] > 0]
        samples["weight"] = samples["weight"].clip(heaviest * _LIGHTEST)
    # Gains square the weights. Only C4.5 gives their unit a meaning.
    if params.algorithm != "c45" and not 1e-30 < heaviest < 1e30:
        samples["weight"] /= heaviest
    return samples


def prepare(task: Task, samples: Records, params: TreeParams, threads: int) -> Training:
    addresses, order, rises, levels = rank_columns(task.features, threads)
    rows = np.repeat(samples["row"], samples["repeats"])
    repeats = np.zeros(order.shape[1], np.int32)
    repeats[samples["row"]] = samples["repeats"]

    # One slot more than its categories, for "missing" as a category of its own.
    slots = np.array([len(one.categories) + 1 if one.type == "categorical" else 0 for one in task.features])
    offsets = np.where(slots > 0, slots.cumsum() - slots, -1).astype(np.int32)
    cells = Cells(addresses, offsets, np.empty(slots.sum()), learn_fills(task, rows).astype(np.float64))
    seen = np.zeros(len(cells.codes), np.bool_)
    columns = np.zeros(len(slots), COLUMN)
    columns["n_codes"] = slots
    _number_categories(cells, rows, seen, columns)
    _choose_kinds(columns, slots > 0, len(rows), params, task.spec.preprocess.encode)
    edges = _quantile_edges(cells, rows, params.quantiles) if params.quantiles else np.empty((len(slots), 0))
    return Training(task, Source(cells, order, rises, columns, repeats, edges), levels, samples, seen)


@kernel
def _number_categories(cells: Cells, rows: Rows, seen: Flags, columns: Records) -> None:
    """Give codes to the categories that occur, and turn each fill into such a code."""
    for feature in range(len(columns)):
        offset, fill, column = cells.offsets[feature], cells.fills[feature], columns[feature]
        if offset < 0:
            continue
        n_unseen = column.n_codes - (fill != column.n_codes - 1)
        for row in rows:
            value = floats_at(cells.addresses[feature])[row]
            if value == value or fill == fill:
                slot = offset + int(value if value == value else fill)
                n_unseen -= not seen[slot]
                seen[slot] = True
            if n_unseen == 0:
                break
        end, column.n_codes = offset + column.n_codes, 0
        for slot in range(offset, end):
            cells.codes[slot] = column.n_codes if seen[slot] else np.nan
            column.n_codes += seen[slot]
        if fill == fill:
            cells.fills[feature] = cells.codes[offset + int(fill)]
        for slot in range(offset, end):
            if not seen[slot]:
                cells.codes[slot] = cells.fills[feature]


def _choose_kinds(columns: Records, categorical: Flags, n_rows: int, params: TreeParams, encode: str) -> None:
    n_codes = columns["n_codes"]
    # Subsets of many thin categories fit noise.
    thin = (n_codes > 32) & (n_rows < 10 * n_codes) & (encode == "auto")
    binary = np.where(thin | (encode == "one_hot"), ONE_AGAINST_REST, SUBSETS)
    columns["kind"] = np.where(categorical, binary if params.algorithm == "cart" else MULTIWAY, THRESHOLD)
    # C4.5 keeps columns with very many categories out of its average gain, unless there are no others.
    crowded = n_codes >= 0.3 * n_rows - 1e-6
    columns["in_average"] = ~crowded | crowded.all()


def _quantile_edges(cells: Cells, rows: Rows, n_quantiles: int) -> Floats:
    edges = np.full((len(cells.addresses), min(n_quantiles, len(rows))), np.inf)
    for feature in np.flatnonzero(cells.offsets < 0).tolist():
        column = column_cells(cells, feature, rows)
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        gaps = np.arange(len(values) - 1)
        if len(gaps) > n_quantiles:
            wanted = counts.sum() * np.arange(1, n_quantiles + 1) / (n_quantiles + 1)
            gaps = np.unique(counts.cumsum().searchsorted(wanted).clip(max=gaps[-1]))
        write_midpoints(values[gaps], values[gaps + 1], edges[feature])
    return edges
