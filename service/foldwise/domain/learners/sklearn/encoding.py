"""Features as the numeric matrix that scikit-learn's estimators take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
from scipy import sparse

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.table import Column
from foldwise.domain.learners.sklearn.scaling import Scaling, ScalingRule
from foldwise.domain.tasks.preprocess import learn_fills
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.tree import Feature

# A dense NumPy array, or a SciPy sparse array.
Matrix = Any


def encoded_width(features: Sequence[Column]) -> int:
    return sum(
        len(column.categories) + bool(column.n_missing) if column.type == "categorical" else 1
        for column in features
    )


@dataclass(frozen=True, eq=False)
class Encoder:
    """The numeric features come first, imputed and scaled. Then each category has a column of 0 and 1."""

    features: tuple[Feature, ...]
    scaling: Scaling
    is_sparse: bool

    @classmethod
    def fit_transform(
        cls, task: Task, train: Rows, rule: ScalingRule, is_sparse: bool
    ) -> tuple[Self, Matrix]:
        fills = learn_fills(task, train, default="mean").tolist()
        features = tuple(_learn_feature(*pair, train) for pair in zip(task.features, fills, strict=True))
        numbers = cls(features, Scaling.identity(0), is_sparse)._imputed(task.features, train)
        encoder = cls(features, Scaling.learn(numbers, rule), is_sparse)
        return encoder, encoder._matrix(numbers, task.features, train)

    def transform(self, columns: Sequence[Column], rows: Rows) -> Matrix:
        return self._matrix(self._imputed(columns, rows), columns, rows)

    @cached_property
    def numeric(self) -> list[int]:
        """The positions of the features that are not categorical."""
        return [i for i, feature in enumerate(self.features) if feature.type != "categorical"]

    @cached_property
    def indicators(self) -> dict[int, range]:
        """The matrix columns of each categorical feature. Missing cells may have one more, the last."""
        spans = {}
        start = len(self.numeric)
        for i, feature in enumerate(self.features):
            if feature.type == "categorical":
                n_categories = len(feature.categories)
                spans[i] = range(start, start + n_categories + (feature.fill == n_categories))
                start = spans[i].stop
        return spans

    @cached_property
    def feature_of_column(self) -> Codes:
        """For each column of the matrix, the position of the feature that it comes from."""
        repeated = [i for i, span in self.indicators.items() for _ in span]
        return np.array(self.numeric + repeated, np.int32)

    @property
    def width(self) -> int:
        return len(self.feature_of_column)

    def _imputed(self, columns: Sequence[Column], rows: Rows) -> Floats:
        numbers = np.empty((len(rows), len(self.numeric)))
        positions = rows.astype(np.intp)
        for place, i in enumerate(self.numeric):
            numbers[:, place] = columns[i].values.take(positions)
        fills = np.array([self.features[i].fill for i in self.numeric], np.float64)
        np.copyto(numbers, fills, where=np.isnan(numbers))
        return numbers

    def _matrix(self, numbers: Floats, columns: Sequence[Column], rows: Rows) -> Matrix:
        self.scaling.apply(numbers)
        if not self.indicators:
            return numbers
        places = np.array([self._indicator_of_rows(i, columns[i], rows) for i in self.indicators])
        marked = places >= 0
        ones = marked.nonzero()[1].astype(np.int32), places[marked]
        if self.is_sparse:
            matrix = sparse.csr_array(numbers)
            matrix.resize(len(rows), self.width)
            return matrix + sparse.csr_array((np.ones(len(ones[0])), ones), shape=matrix.shape)
        matrix = np.zeros((len(rows), self.width))
        matrix[:, : len(self.numeric)] = numbers
        matrix[ones] = 1
        return matrix

    def _indicator_of_rows(self, position: int, column: Column, rows: Rows) -> Codes:
        """Each row's matrix column, or -1 for none. A category that training never saw counts as missing."""
        feature, span = self.features[position], self.indicators[position]
        of_missing = -1 if feature.fill is None else span[int(feature.fill)]
        of_code = np.full(len(column.categories) + 1, of_missing, np.int32)
        if column.categories == feature.categories:
            of_code[:-1] = np.arange(span.start, span.start + len(feature.categories))
        else:
            codes = feature.codes
            of_code[:-1] = [
                span[codes[label]] if label in codes else of_missing for label in column.categories
            ]
        return of_code[_codes(column, rows, len(column.categories))]


def _learn_feature(column: Column, fill: float, train: Rows) -> Feature:
    if column.type != "categorical":
        if np.isnan(fill):
            # A column with no value at all would leave nothing to scale by.
            return Feature(column.name, column.type, fill=0.0 if column.missing[train].all() else None)
        return Feature(column.name, column.type, fill=fill)
    missing_code = len(column.categories)
    fill_code = missing_code if np.isnan(fill) else int(fill)
    seen = np.bincount(_codes(column, train, fill_code), minlength=missing_code + 1) > 0
    categories = tuple(compress(column.categories, seen.tolist()))
    return Feature(
        column.name, column.type, categories, int(seen[:fill_code].sum()) if seen[fill_code] else None
    )


def _codes(column: Column, rows: Rows, fill: int) -> Codes:
    values = column.values.take(rows)
    return np.where(np.isnan(values), fill, values).astype(np.int32)
