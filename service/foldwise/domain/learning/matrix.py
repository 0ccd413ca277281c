"""Features as the dense matrix that scikit-learn's learners take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.domain.arrays import Codes, Floats, Rows
from foldwise.domain.learning.preprocess import learn_fills
from foldwise.domain.learning.problem import Problem
from foldwise.domain.table import Column


def encoded_width(features: Sequence[Column]) -> int:
    return sum(
        len(column.categories) + bool(column.n_missing) if column.type == "categorical" else 1
        for column in features
    )


@dataclass(frozen=True, eq=False)
class Encoder:
    """Numeric columns first, then one indicator for each category that the training rows have."""

    fills: Floats
    numeric: list[int]
    indicators: dict[int, Codes]
    """For a categorical feature: the matrix column of each code, and last of a missing cell; -1 for none."""
    width: int

    @classmethod
    def learn(cls, problem: Problem, train: Rows) -> Self:
        fills = learn_fills(problem, train, default="mean")
        features = problem.features
        numeric = [i for i, column in enumerate(features) if column.type != "categorical"]
        for i in numeric:
            if np.isnan(fills[i]) and features[i].missing[train].all():
                fills[i] = 0
        width, indicators = len(numeric), {}
        for i, column in enumerate(features):
            if column.type == "categorical":
                absent = len(column.categories)
                fill = absent if np.isnan(fills[i]) else int(fills[i])
                seen = np.bincount(_codes(column, train, fill), minlength=absent + 1) > 0
                places = np.where(seen, width + np.cumsum(seen) - 1, -1)
                # An unseen category is treated as missing.
                indicators[i] = np.where(seen, places, places[fill]).astype(np.int32)
                width += int(seen.sum())
        return cls(fills, numeric, indicators, width)

    def encode(self, features: Sequence[Column], rows: Rows) -> Floats:
        matrix, positions = np.zeros((len(rows), self.width)), rows.astype(np.intp)
        for place, i in enumerate(self.numeric):
            matrix[:, place] = features[i].values.take(positions)
        numbers = matrix[:, : len(self.numeric)]
        np.copyto(numbers, self.fills[self.numeric], where=np.isnan(numbers))
        for i, places in self.indicators.items():
            place_of_row = places[_codes(features[i], rows, len(places) - 1)]
            marked = np.flatnonzero(place_of_row >= 0)
            matrix[marked, place_of_row[marked]] = 1
        return matrix


def _codes(column: Column, rows: Rows, fill: int) -> Codes:
    values = column.values.take(rows)
    return np.where(values == values, values, fill).astype(np.int32)
