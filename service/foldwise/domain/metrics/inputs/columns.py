"""A request's arrays, given in place or as columns of a table, as columns of equal length."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Flags, Floats
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column, Table
from foldwise.domain.metrics.inputs.requests import LARGEST_NUMBER


class Given:
    """The first array sets the number of rows. Rows where it is missing are left out of all."""

    def __init__(self, table: Table | None, field: str, first: str | Sequence[Any]) -> None:
        self._table, self._first_field = table, field
        column = self._whole(field, first)
        self._length = len(column.values)
        self._kept: Flags | slice = slice(None)
        self.findings: list[Finding] = []
        if column.n_missing == self._length:
            raise InvalidInput(f"{field} is missing in every row.")
        if column.n_missing:
            self._kept = ~column.missing
            message = (
                f"{field} is missing in {column.n_missing:,} of {self._length:,} rows, which are left out."
            )
            self.findings.append(Finding(code="missing_target", message=message))
        self.first = replace(column, values=column.values[self._kept])
        self.n_rows = len(self.first.values)

    def column(self, field: str, array: str | Sequence[Any]) -> Column:
        """Named after the field, for messages."""
        column = self._whole(field, array)
        self._check_length(field, len(column.values))
        column = replace(column, values=column.values[self._kept])
        self.refuse_rows(column.missing, f"{field} is missing")
        return column

    def numbers(self, field: str, array: str | Sequence[Any]) -> Floats:
        return self.as_numbers(self.column(field, array))

    def as_numbers(self, column: Column) -> Floats:
        if column.type != "numeric":
            example = quoted(column.label(column.values[0]))
            raise InvalidInput(f"{column.name} must hold numbers, but has values such as {example}.")
        if max(column.values.max(), -column.values.min()) > LARGEST_NUMBER:
            raise InvalidInput(f"{column.name} has values past {LARGEST_NUMBER:g}, the largest allowed.")
        return column.values

    def shares(self, field: str, array: str | Sequence[float]) -> Floats:
        shares = self.numbers(field, array)
        self.refuse_rows((shares < 0) | (shares > 1), f"{field} is outside 0 to 1")
        return shares

    def scores(self, field: str, array: str | Sequence[Any]) -> Floats:
        """Flat, or (rows, classes)."""
        if isinstance(array, str) or isinstance(array[0], float):
            return self.numbers(field, array)
        if isinstance(array[0], str):
            if len(set(array)) < len(array):
                raise InvalidInput(f"{field} names a column twice.")
            return np.stack([self.numbers(field, name) for name in array]).T
        self._check_length(field, len(array))
        width = len(array[0])
        for row, cells in enumerate(array):
            if len(cells) != width:
                raise InvalidInput(f"{field} has {len(cells)} values in row {row}, but {width} in row 0.")
        matrix = np.fromiter(chain.from_iterable(array), np.float64, len(array) * width)
        return matrix.reshape(len(array), width)[self._kept]

    def weights(self, array: str | Sequence[float] | None) -> Floats | None:
        if array is None:
            return None
        weights = self.numbers("sample_weight", array)
        self.refuse_rows(weights < 0, "sample_weight is negative")
        if weights.max() < 1 / LARGEST_NUMBER:
            raise InvalidInput("sample_weight is zero in every row.")
        return weights

    def refuse_rows(self, faulty: Flags, fault: str) -> None:
        if faulty.any():
            rows = np.arange(self._length)[self._kept][faulty]
            others = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
            raise InvalidInput(f"{fault} in row {rows[0]}{others}.")

    def _check_length(self, field: str, length: int) -> None:
        if length != self._length:
            raise InvalidInput(
                f"{field} has {length:,} values, but {self._first_field} has {self._length:,}."
            )

    def _whole(self, field: str, array: str | Sequence[Any]) -> Column:
        if isinstance(array, str):
            if self._table is None:
                raise InvalidInput(f"{field} names the column {quoted(array)}, which needs a dataset_id.")
            return replace(self._table.column(array), name=field)
        if isinstance(array[0], float):
            return Column(field, "numeric", np.array(array))
        positions = {label: position for position, label in enumerate(sorted(set(array)))}
        codes = np.fromiter(map(positions.__getitem__, array), np.float64, len(array))
        return Column(field, "categorical", codes, tuple(positions))
