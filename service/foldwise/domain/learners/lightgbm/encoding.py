"""Features and a numeric target as the numbers that LightGBM takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.table import Column
from foldwise.domain.tasks.preprocess import learn_fills
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.tree import Feature

# LightGBM reads a cell below 1e-35 as zero, and one past 1e300 as 1e300.
_MIN_MAGNITUDE, _MAX_MAGNITUDE = 1e-20, 1e200
# It holds the target as float32, and takes a gain below 1e-15 for none.
_MIN_SPREAD, _MAX_SPREAD = 1e-5, 1e12
_MAX_SPREADS_FROM_ZERO = 1e4


@dataclass(frozen=True, eq=False)
class LightGbmEncoder:
    """Each feature is one column. A category is its position among those that the training rows had."""

    features: tuple[Feature, ...]
    units: Floats
    """What each column is divided by. It is 1, or a power of two for a column of extreme magnitude."""

    @classmethod
    def fit(cls, task: Task, train: Rows) -> Self:
        fills = learn_fills(task, train).tolist()
        features = tuple(_learn_feature(*pair, train) for pair in zip(task.features, fills, strict=True))
        return cls(features, np.array([_unit(column, train) for column in task.features]))

    @cached_property
    def categorical(self) -> list[int]:
        return [i for i, feature in enumerate(self.features) if feature.type == "categorical"]

    def transform(self, columns: Sequence[Column], rows: Rows) -> Floats:
        matrix = np.empty((len(rows), len(self.features)), order="F")
        positions = rows.astype(np.intp)
        for cells, feature, column in zip(matrix.T, self.features, columns, strict=True):
            column.values.take(positions, out=cells)
            if feature.type == "categorical" and column.categories != feature.categories:
                cells[:] = _recoded(cells, column, feature)
            if feature.fill is not None:
                cells[np.isnan(cells)] = feature.fill
        if (self.units != 1).any():
            with np.errstate(over="ignore"):
                matrix /= self.units
        return matrix


class TargetScale(NamedTuple):
    """A prediction is `centre + unit * output`. Only a target of extreme unit or origin is rescaled."""

    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def learn(cls, y: Floats, may_centre: bool) -> Self:
        mean = float(y.mean())
        spread = float(y.std()) or abs(mean) or 1.0
        is_far_from_zero = abs(mean) > _MAX_SPREADS_FROM_ZERO * spread
        has_usual_unit = _MIN_SPREAD <= spread <= _MAX_SPREAD
        return cls(mean if may_centre and is_far_from_zero else 0.0, 1.0 if has_usual_unit else spread)


def _learn_feature(column: Column, fill: float, train: Rows) -> Feature:
    if column.type != "categorical":
        return Feature(column.name, column.type, fill=None if np.isnan(fill) else fill)
    n_categories = len(column.categories)
    codes = np.nan_to_num(column.values.take(train), nan=n_categories).astype(np.intp)
    is_seen = np.bincount(codes, minlength=n_categories + 1) > 0
    fill_code = None
    if not np.isnan(fill):
        is_seen[int(fill)] = True
        fill_code = int(is_seen[: int(fill)].sum())
    return Feature(column.name, column.type, tuple(compress(column.categories, is_seen.tolist())), fill_code)


def _unit(column: Column, train: Rows) -> float:
    if column.type != "numeric":
        return 1.0
    magnitude = np.fmax.reduce(np.abs(column.values.take(train)))
    if 0 < magnitude < _MIN_MAGNITUDE or magnitude > _MAX_MAGNITUDE:
        return float(np.ldexp(0.5, np.frexp(magnitude)[1]))
    return 1.0


def _recoded(codes: Floats, column: Column, feature: Feature) -> Floats:
    """A category that training never saw counts as missing."""
    new_codes = np.array([*(feature.codes.get(label, np.nan) for label in column.categories), np.nan])
    recoded: Floats = new_codes[np.nan_to_num(codes, nan=len(column.categories)).astype(np.intp)]
    return recoded
