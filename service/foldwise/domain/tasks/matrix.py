"""Features as the matrix that scikit-learn's learners take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.table import Column
from foldwise.domain.tasks.preprocess import learn_fills
from foldwise.domain.tasks.task import Task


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
    is_sparse: bool

    @classmethod
    def learn(cls, task: Task, train: Rows, *, is_sparse: bool) -> Self:
        fills = learn_fills(task, train, default="mean")
        features = task.features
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
        return cls(fills, numeric, indicators, width, is_sparse)

    @property
    def cells_per_row(self) -> int:
        return len(self.fills) if self.is_sparse else self.width

    def numbers(self, features: Sequence[Column], rows: Rows) -> Floats:
        """The numeric columns, filled."""
        numbers, positions = np.empty((len(rows), len(self.numeric))), rows.astype(np.intp)
        for place, i in enumerate(self.numeric):
            numbers[:, place] = features[i].values.take(positions)
        np.copyto(numbers, self.fills[self.numeric], where=np.isnan(numbers))
        return numbers

    def with_indicators(self, numbers: Floats, features: Sequence[Column], rows: Rows) -> Any:
        """The whole matrix, dense or sparse."""
        if not self.indicators:
            return numbers
        places = np.array([of[_codes(features[i], rows, len(of) - 1)] for i, of in self.indicators.items()])
        marked = places >= 0
        ones = marked.nonzero()[1].astype(np.int32), places[marked]
        if self.is_sparse:
            matrix = sparse.csr_array(numbers)
            matrix.resize(len(rows), self.width)
            return matrix + sparse.csr_array((np.ones(len(ones[0])), ones), shape=matrix.shape)
        matrix = np.zeros((len(rows), self.width))
        matrix[:, : len(self.numeric)], matrix[ones] = numbers, 1
        return matrix


def _codes(column: Column, rows: Rows, fill: int) -> Codes:
    values = column.values.take(rows)
    return np.where(values == values, values, fill).astype(np.int32)
