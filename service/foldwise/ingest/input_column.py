"""One of a model's input columns, and how cells from a request, a file or a dataset become its values."""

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
from foldwise.ingest.columns.dates import ParsedDates, parse_dates
from foldwise.ingest.columns.inference import ParsedText, as_numbers, parse_text
from foldwise.ingest.columns.numbers import without_missing
from foldwise.ingest.columns.raw import RawColumn, as_categories
from foldwise.ingest.columns.text import (
    FALSE_WORDS,
    MISSING_WORDS,
    NA_WORDS,
    TRUE_WORDS,
    TextColumn,
    normalise,
    normalised,
)
from foldwise.ingest.notation import ColumnNotation
from foldwise.ingest.options import DecimalMark, ReadOptions
from foldwise.ingest.raw_table import TEXT, cell_error, row_number

# For each column, the categories that the model was not trained on.
UnseenCategories: TypeAlias = dict[str, list[Label]]

_EXPECTED = {"numeric": "a finite number", "date": "a date such as 2024-01-31", "categorical": "a category"}
_LARGEST = sys.float_info.max


@dataclass(frozen=True, eq=False)
class InputColumn:
    name: str
    type: ColumnType
    categories: tuple[Label, ...]
    notation: ColumnNotation

    def from_json(self, rows: Sequence[Mapping[str, Any]], unseen: UnseenCategories) -> list[float]:
        values = []
        for number, row in enumerate(rows):
            cell = row.get(self.name)
            value = math.nan if cell is None else self._from_json(cell, unseen)
            if value is None:
                raise cell_error(self.name, cell, row_number(number), f"which is not {_EXPECTED[self.type]}")
            values.append(value)
        return values

    def _from_json(self, cell: Any, unseen: UnseenCategories) -> float | None:
        kind = type(cell)
        if (kind is float or kind is int) and -_LARGEST <= cell <= _LARGEST:
            if self.type != "categorical":
                return cell if self.type == "numeric" else None
        elif kind is str and self.type == "date":
            return date_seconds(cell)
        elif self.type != "categorical" or kind not in (str, bool):
            return None
        return self._code(cell, unseen)

    def parse(self, column: RawColumn, options: ReadOptions) -> RawColumn | ParsedText:
        """Try text as numbers where the model has numbers. The decimal mark is chosen later, for the file."""
        if isinstance(column, Column) and column.type == "categorical" and self.type != "categorical":
            column = _as_text(column)
        has_numbers = self.type == "numeric" or self._label_type in (int, float)
        return parse_text(column, options) if has_numbers and isinstance(column, TextColumn) else column

    def from_numbers(
        self, parsed: ParsedText, mark: DecimalMark | None, options: ReadOptions, unseen: UnseenCategories
    ) -> Floats:
        if self.type == "numeric":
            return as_numbers(parsed, mark, options).values
        column = as_numbers(parsed, mark, options) if parsed.is_numeric else parsed.text
        return self._codes(column, options, unseen)

    def from_dates(self, text: TextColumn, options: ReadOptions, *, as_trained: bool) -> ParsedDates:
        """Return a value for each row. With `as_trained`, 01/02/2024 is read in the training file's order."""
        text, _ = text.without(_missing_words(options))
        century_start = options.century_start or self.notation.century_start
        default_order = self.notation.date_order if as_trained else None
        dates = parse_dates(text, options.date_order, century_start, default_order)
        if (strays := text.filled & np.isnan(dates.seconds)).any():
            raise text.error(strays, f"which is not {_EXPECTED['date']}")
        return ParsedDates(text.by_row(dates.seconds), dates.order)

    def from_column(self, column: RawColumn, options: ReadOptions, unseen: UnseenCategories) -> Floats:
        if self.type == "categorical" or isinstance(column, TextColumn):
            return self._codes(column, options, unseen)
        if column.type != self.type and not column.missing.all():
            cell = column.label(column.values[column.missing.argmin()])
            raise InvalidInput(
                f"Column {quoted(self.name)} has {quoted(cell)}, which is not {_EXPECTED[self.type]}."
            )
        return without_missing(column.values, options.missing) if self.type == "numeric" else column.values

    def check_unit(self, values: Floats, unit: str | None) -> None:
        """Refuse another currency than in training, and a bare 12 for 12% or the reverse."""
        trained = self.notation
        if unit == trained.unit or trained.largest is None or "%" not in (unit, trained.unit):
            disagrees = bool(unit and trained.unit and unit != trained.unit)
        else:
            largest = np.fmax.reduce(np.abs(values))
            bare, percentage = (trained.largest, largest) if unit == "%" else (largest, trained.largest)
            disagrees = bool(unit and trained.unit) or bare > max(1, 2 * percentage)
        if disagrees:
            now, then = (f"numbers in {each}" if each else "bare numbers" for each in (unit, trained.unit))
            raise InvalidInput(
                f"Column {quoted(self.name)} has {now}, but the model was trained on {then}; "
                "write them as the training file did."
            )

    def _codes(self, column: RawColumn, options: ReadOptions, unseen: UnseenCategories) -> Floats:
        if isinstance(column, TextColumn):
            text, _ = column.without(_missing_words(options) - self._code_of.keys())
            column = normalised(text).as_categories()
        elif column.type != "categorical":
            column = as_categories(column, column.label)
        codes = np.array([*(self._code(label, unseen) for label in column.categories), np.nan])
        return codes[np.where(column.missing, -1, column.values).astype(np.intp)]

    def _code(self, label: Label, unseen: UnseenCategories) -> float:
        code = self._code_of.get(label)
        if code is None:
            code = self._code_of.get(self._converted(label))
        if code is None:
            unseen.setdefault(self.name, []).append(label)
            return math.nan
        return code

    def _converted(self, label: Label) -> Label | None:
        """Convert a label to the type of the model's categories, so that 3 matches "3" and the reverse."""
        if not isinstance(label, str):
            return str(plain_number(label) if isinstance(label, float) else label).lower()
        if self._label_type is bool:
            return True if label in TRUE_WORDS else False if label in FALSE_WORDS else None
        try:
            return normalise(label) if self._label_type is str else float(label)
        except ValueError:
            return None

    @cached_property
    def _label_type(self) -> object:
        return type(self.categories[0]) if self.categories else str

    @cached_property
    def _code_of(self) -> dict[Label | None, float]:
        return {label: float(code) for code, label in enumerate(self.categories)}


def _missing_words(options: ReadOptions) -> frozenset[str]:
    defaults = MISSING_WORDS | NA_WORDS if options.uses_default_missing else frozenset()
    return defaults.union(options.missing or ())


def _as_text(column: Column) -> TextColumn:
    index = np.where(column.missing, len(column.categories), column.values).astype(np.int32)
    return TextColumn(column.name, pa.array([*map(str, column.categories), None], TEXT), index, row_number)
