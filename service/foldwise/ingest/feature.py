"""One of a model's columns, and how cells from anywhere become its values."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Label
from foldwise.domain.core.table import Column, ColumnType, date_seconds, plain_number
from foldwise.ingest.columns import Draft, as_numbers, draft_of
from foldwise.ingest.dates import parse_dates
from foldwise.ingest.grid import TEXT, cell_fault, row_number
from foldwise.ingest.layout import Cells, as_categories
from foldwise.ingest.numbers import DecimalEvidence, less_missing
from foldwise.ingest.options import ReadOptions
from foldwise.ingest.words import (
    FALSE_WORDS,
    MISSING_AMONG_NUMBERS,
    MISSING_WORDS,
    TRUE_WORDS,
    Words,
    tidied,
    tidy_word,
)

# By column, the categories that the model lacks.
Unseen: TypeAlias = dict[str, list[Label]]

_WANTED = {"numeric": "a finite number", "date": "a date such as 2024-01-31", "categorical": "a category"}
_LARGEST = sys.float_info.max


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    type: ColumnType
    categories: tuple[Label, ...]

    def of_json(self, rows: Sequence[Mapping[str, Any]], unseen: Unseen) -> list[float]:
        values = []
        for number, row in enumerate(rows):
            cell = row.get(self.name)
            value = math.nan if cell is None else self._of_json(cell, unseen)
            if value is None:
                raise cell_fault(self.name, cell, row_number(number), f"which is not {_WANTED[self.type]}")
            values.append(value)
        return values

    def _of_json(self, cell: Any, unseen: Unseen) -> float | None:
        kind = type(cell)
        if (kind is float or kind is int) and -_LARGEST <= cell <= _LARGEST:
            if self.type != "categorical":
                return cell if self.type == "numeric" else None
        elif kind is str and self.type == "date":
            return date_seconds(cell)
        elif self.type != "categorical" or kind not in (str, bool):
            return None
        return self._code(cell, unseen)

    def draft(self, cells: Cells, options: ReadOptions) -> Cells | Draft:
        """Text where the model has numbers is parsed first, since the decimal mark takes the whole file."""
        has_numbers = self.type == "numeric" or self._kind in (int, float)
        if isinstance(cells, Column) and cells.type == "categorical" and self.type != "categorical":
            cells = _as_words(cells)
        return draft_of(cells, options) if has_numbers and isinstance(cells, Words) else cells

    def of_cells(
        self, cells: Cells | Draft, evidence: DecimalEvidence, options: ReadOptions, unseen: Unseen
    ) -> Floats:
        if isinstance(cells, Draft):
            is_numeric = self.type == "numeric" or cells.is_numeric
            cells = as_numbers(cells, evidence, options).column if is_numeric else cells.words
        if self.type == "categorical":
            return self._codes(cells, options, unseen)
        if isinstance(cells, Words):
            return _dates(cells, options)
        if cells.type != self.type and not cells.missing.all():
            cell = cells.label(cells.values[cells.missing.argmin()])
            raise InvalidInput(
                f"Column {quoted(self.name)} has {quoted(cell)}, which is not {_WANTED[self.type]}."
            )
        return less_missing(cells.values, options.missing)

    def _codes(self, cells: Cells, options: ReadOptions, unseen: Unseen) -> Floats:
        if isinstance(cells, Words):
            cells = tidied(cells.without(_missing_words(options) - self._code_of.keys())[0]).as_categories()
        elif cells.type != "categorical":
            cells = as_categories(cells, cells.label)
        codes = np.array([*(self._code(label, unseen) for label in cells.categories), np.nan])
        return codes[np.where(cells.missing, -1, cells.values).astype(np.intp)]

    def _code(self, label: Label, unseen: Unseen) -> float:
        code = self._code_of.get(label)
        if code is None:
            code = self._code_of.get(self._respelled(label))
        if code is None:
            unseen.setdefault(self.name, []).append(label)
            return math.nan
        return code

    def _respelled(self, label: Label) -> Label | None:
        """The label in the kind that the categories have: 3 for "3", and "3" for 3."""
        if not isinstance(label, str):
            return str(plain_number(label) if isinstance(label, float) else label).lower()
        if self._kind is bool:
            return True if label in TRUE_WORDS else False if label in FALSE_WORDS else None
        try:
            return tidy_word(label) if self._kind is str else float(label)
        except ValueError:
            return None

    @cached_property
    def _kind(self) -> object:
        return type(self.categories[0]) if self.categories else str

    @cached_property
    def _code_of(self) -> dict[Label | None, float]:
        return {label: float(code) for code, label in enumerate(self.categories)}


def _missing_words(options: ReadOptions) -> frozenset[str]:
    return MISSING_WORDS | MISSING_AMONG_NUMBERS if options.missing is None else frozenset(options.missing)


def _as_words(column: Column) -> Words:
    index = np.where(column.missing, len(column.categories), column.values).astype(np.int32)
    return Words(column.name, pa.array([*map(str, column.categories), None], TEXT), index, row_number)


def _dates(words: Words, options: ReadOptions) -> Floats:
    words, _ = words.without(_missing_words(options))
    seconds = parse_dates(words, options.date_order)
    if (strays := words.filled & np.isnan(seconds)).any():
        raise words.fault(strays, f"which is not {_WANTED['date']}")
    return words.by_row(seconds)
