"""Read a request's arrays, sent inline or named as columns of a dataset, as columns of equal length."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.errors import InvalidInput, quoted, refuse_rows
from foldwise.domain.core.row_keys import group_codes
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column, Table
from foldwise.domain.core.weights import checked_weights
from foldwise.domain.metrics.inputs.requests import LARGEST_NUMBER


class InputColumns:
    """The first array sets the number of rows. Rows where it is missing are left out of every array."""

    def __init__(self, table: Table | None, field: str, first: str | Sequence[Any]) -> None:
        self._table = table
        self.names_read: set[str] = set()
        """The columns of the dataset that have been read."""
        self._first_field = field
        column = self._unfiltered(field, first)
        self._length = len(column.values)
        self.findings: list[Finding] = []
        if column.n_missing == self._length:
            raise InvalidInput(f"{field} is missing in every row.")
        if column.n_missing:
            message = (
                f"{field} is missing in {column.n_missing:,} of {self._length:,} rows, which are left out."
            )
            self.findings.append(Finding(code="missing_target", message=message))
        self._rows = np.flatnonzero(~column.missing).astype(np.int32)
        # A slice spares a copy of each array when every row is kept.
        self._kept: Rows | slice = self._rows if column.n_missing else slice(None)
        self.first = replace(column, values=column.values[self._kept])
        self.n_rows = len(self._rows)

    def column(self, field: str, array: str | Sequence[Any]) -> Column:
        """Read an array with no missing cell. The column is named after the field, for use in messages."""
        column = self._unfiltered(field, array)
        self._check_length(field, len(column.values))
        column = replace(column, values=column.values[self._kept])
        refuse_rows(self._rows[column.missing], f"{field} is missing")
        return column

    def numbers(self, field: str, array: str | Sequence[Any]) -> Floats:
        return numbers_of(self.column(field, array))

    def rates(self, field: str, array: str | Sequence[float]) -> Floats:
        rates = self.numbers(field, array)
        refuse_rows(self._rows[(rates < 0) | (rates > 1)], f"{field} is outside 0 to 1")
        return rates

    def scores(self, field: str, array: str | Sequence[Any]) -> Floats:
        """Read one score for each row, or a matrix of shape (rows, classes)."""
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
        column = self._unfiltered("sample_weight", array)
        self._check_length(column.name, len(column.values))
        return checked_weights(column, self._rows, column.name, LARGEST_NUMBER)[self._kept]

    def groups(self, field: str, name: str) -> Codes:
        column = self._unfiltered(field, name)
        self._check_length(field, len(column.values))
        return group_codes(column, self._rows)

    def _check_length(self, field: str, length: int) -> None:
        if length != self._length:
            raise InvalidInput(
                f"{field} has {length:,} values, but {self._first_field} has {self._length:,}."
            )

    def _unfiltered(self, field: str, array: str | Sequence[Any]) -> Column:
        if isinstance(array, str):
            if self._table is None:
                raise InvalidInput(f"{field} names the column {quoted(array)}, which needs a dataset_id.")
            self.names_read.add(array)
            return replace(self._table.column(array), name=field)
        if isinstance(array[0], float):
            return Column(field, "numeric", np.array(array))
        positions = {label: position for position, label in enumerate(sorted(set(array)))}
        codes = np.fromiter(map(positions.__getitem__, array), np.float64, len(array))
        return Column(field, "categorical", codes, tuple(positions))


def numbers_of(column: Column) -> Floats:
    if column.type != "numeric":
        example = quoted(column.label(column.values[0]))
        raise InvalidInput(f"{column.name} must hold numbers, but has values such as {example}.")
    return checked_numbers(column.values, column.name)


def checked_numbers(values: Floats, field: str) -> Floats:
    if max(values.max(), -values.min()) > LARGEST_NUMBER:
        raise InvalidInput(f"{field} has values past {LARGEST_NUMBER:g}, the largest allowed.")
    return values
