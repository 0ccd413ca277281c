"""Read rows to predict. The model's own columns give the types, and its training file the notation."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from foldwise.domain.core.arrays import Flags, Floats
from foldwise.domain.core.errors import InvalidInput, listed, quoted, unknown
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding, Label
from foldwise.domain.core.table import Column, ColumnType, Table
from foldwise.ingest.columns.inference import ParsedText, decimal_findings
from foldwise.ingest.columns.numbers import DecimalEvidence, ambiguous_mark
from foldwise.ingest.columns.raw import RawColumn, each_column, raw_column
from foldwise.ingest.columns.text import TextColumn, normalised
from foldwise.ingest.formats.detection import read_raw_table
from foldwise.ingest.input_column import InputColumn, UnseenCategories
from foldwise.ingest.layout import (
    column_names,
    is_unnamed,
    refuse_repeated_names,
    refuse_total_row,
    rows_with_cells,
    without_empty_rows,
)
from foldwise.ingest.notation import Notation
from foldwise.ingest.options import DecimalMark, Reading, ReadOptions
from foldwise.ingest.raw_table import ReadHints, no_rows

_USUAL_MARKS: dict[str | None, DecimalMark] = {",": "point", ";": "comma"}


@dataclass(frozen=True, eq=False)
class Inputs:
    table: Table
    """A column for each feature, with the feature's own categories. A category that it lacks is missing."""
    kept: Mapping[str, Any]
    """The columns to copy into the answer, in a form that the CSV writer takes."""
    findings: Sequence[Finding]


class ColumnDescription(Protocol):
    """A table's column or a model's feature."""

    @property
    def name(self) -> str: ...
    @property
    def type(self) -> ColumnType: ...
    @property
    def categories(self) -> tuple[Label, ...]: ...


class InputReader:
    """Build it once for a model. A feature that is absent is all missing, unless it is `required`."""

    def __init__(
        self,
        features: Sequence[ColumnDescription],
        required: Collection[str],
        notation: Notation | None = None,
    ) -> None:
        self._notation = notation or Notation()
        self._features = {
            each.name: InputColumn(each.name, each.type, each.categories, self._notation.of_column(each.name))
            for each in features
        }
        self._required = [name for name in self._features if name in required]

    def from_rows(self, rows: Sequence[Mapping[str, Any]], keep: Sequence[str] = ()) -> Inputs:
        """This uses plain Python, which is faster than Arrow for the one row that most calls bring."""
        if not rows:
            raise InvalidInput("rows is empty.")
        self._check_present(rows[0] if len(rows) == 1 else set().union(*rows), keep)
        unseen: UnseenCategories = {}
        values = np.array([each.from_json(rows, unseen) for each in self._features.values()], np.float64)
        kept = {name: [row.get(name) for row in rows] for name in keep}
        return Inputs(self._table(values, len(rows)), kept, self._unseen_findings(unseen))

    def from_table(self, table: Table, keep: Sequence[str] = ()) -> Inputs:
        self._check_present(table.by_name, keep)
        converted, findings = self._convert(table.by_name, table.n_rows, ReadOptions(), None)
        return Inputs(converted, {name: table.by_name[name] for name in keep}, findings)

    def from_file(
        self, data: bytes, options: ReadOptions, limits: Limits, keep: Sequence[str] = ()
    ) -> Inputs:
        options = self._notation.with_missing_words(options)
        raw = read_raw_table(data, options, limits, self._hints(keep))
        names = column_names(raw)
        self._check_present(names, keep)
        used = [at for at, name in enumerate(names) if name in self._features or name in keep]
        refuse_repeated_names([names[at] for at in used], raw)
        if not raw.n_rows:
            raise no_rows()

        def read(at: int) -> RawColumn:
            return raw_column(names[at], raw.columns[at], raw)

        columns = {column.name: column for column in each_column(read, used, raw.n_rows)}
        # The types that a file declares may not suit a column, which matters only if the column is used.
        others = (
            [] if raw.declares_types else [at for at, name in enumerate(names) if name not in self._features]
        )
        first = read(0) if 0 in others else columns.get(names[0])
        if first is not None and not self._ends_in_known_category(first):
            refuse_total_row(first, chain(columns.values(), map(read, others)), options, "remove it")
        table, findings = self._convert(columns, raw.n_rows, options, raw.reading)
        kept = {name: _as_written(columns[name]) for name in keep}
        # Beside other columns, such as an id, an empty row is padding. Without any, it is a row to predict.
        if named := [at for at in others if not is_unnamed(raw.names[at])]:
            is_filled = rows_with_cells(chain(columns.values(), map(read, named)), raw.n_rows)
            table, dropped = without_empty_rows(table, is_filled, raw)
            findings = dropped + findings
            if table.n_rows < raw.n_rows:
                kept = {name: _select_rows(cells, is_filled) for name, cells in kept.items()}
        return Inputs(table, kept, [*raw.findings, *findings])

    def _hints(self, keep: Sequence[str]) -> ReadHints:
        numeric = {
            name
            for name, feature in self._features.items()
            if feature.type == "numeric" and feature.notation.decimal != "comma" and name not in keep
        }
        return ReadHints(self._features, numeric, keep, self._notation.encoding)

    def _ends_in_known_category(self, column: RawColumn) -> bool:
        feature = self._features.get(column.name)
        return feature is not None and isinstance(column, TextColumn) and column.at(-1) in feature.categories

    def _check_present(self, names: Collection[str], keep: Sequence[str]) -> None:
        if absent := [name for name in self._required if name not in names]:
            raise _absent_columns(absent, names)
        for name in keep:
            if name not in names:
                raise unknown("column", name, names)

    def _convert(
        self, columns: Mapping[str, RawColumn], n_rows: int, options: ReadOptions, reading: Reading | None
    ) -> tuple[Table, list[Finding]]:
        """Give the columns the model's types. `reading` is None for a stored dataset."""
        given = [feature for name, feature in self._features.items() if name in columns]
        results = each_column(lambda feature: feature.parse(columns[feature.name], options), given, n_rows)
        parsed = dict(zip(given, results, strict=True))
        numbers = {feature: each for feature, each in parsed.items() if isinstance(each, ParsedText)}
        marks, findings = self._decimal_marks(numbers, options, reading)
        dates = _read_dates(parsed, n_rows, options)
        unseen: UnseenCategories = {}

        def convert(feature: InputColumn) -> Floats:
            if feature not in parsed:
                return np.full(n_rows, np.nan)
            column = parsed[feature]
            if feature in dates:
                return dates[feature]
            if isinstance(column, ParsedText):
                values = feature.from_numbers(column, marks[feature], options, unseen)
            else:
                values = feature.from_column(column, options, unseen)
            if reading and feature.type == "numeric":
                feature.check_unit(values, column.numbers.unit if isinstance(column, ParsedText) else None)
            return values

        table = self._table(each_column(convert, self._features.values(), n_rows), n_rows)
        return table, findings + self._unseen_findings(unseen)

    def _decimal_marks(
        self, columns: Mapping[InputColumn, ParsedText], options: ReadOptions, reading: Reading | None
    ) -> tuple[dict[InputColumn, DecimalMark | None], list[Finding]]:
        """A column that either mark can read takes its training mark, unless this file speaks against it."""
        proofs = {
            feature: mark
            for feature, parsed in columns.items()
            if parsed.is_numeric and (mark := parsed.numbers.proved_mark)
        }
        evidence = DecimalEvidence(
            options.decimal, reading.separator if reading else None, set(proofs.values())
        )
        has_changed = any(feature.notation.decimal not in (None, mark) for feature, mark in proofs.items())
        marks = {}
        findings: list[Finding] = []
        for feature, parsed in columns.items():
            trained = feature.notation.decimal
            if options.decimal or trained is None or not parsed.numbers.is_ambiguous:
                marks[feature] = evidence.choose_mark(parsed.without_na, parsed.numbers)
                findings = findings or decimal_findings(parsed, evidence)
            elif has_changed or self._suggested_mark(evidence, reading) not in (None, trained):
                raise ambiguous_mark(parsed.without_na, parsed.numbers)
            else:
                marks[feature] = trained
        return marks, findings

    def _suggested_mark(self, evidence: DecimalEvidence, reading: Reading | None) -> DecimalMark | None:
        """Return the mark that the file's format suggests, unless training had that format too."""
        if reading and reading.format == "xlsx":
            return "point"
        trained = self._notation
        if evidence.proved_marks or trained.is_decimal_given or evidence.separator == trained.separator:
            return None
        return _USUAL_MARKS.get(evidence.separator)

    def _table(self, values: Iterable[Floats], n_rows: int) -> Table:
        pairs = zip(self._features.values(), values, strict=True)
        return Table(tuple(Column(f.name, f.type, cells, f.categories) for f, cells in pairs), n_rows)

    def _unseen_findings(self, unseen: UnseenCategories) -> list[Finding]:
        return [_unseen_finding(name, unseen[name]) for name in self._features if name in unseen]


def _read_dates(
    columns: Mapping[InputColumn, RawColumn | ParsedText], n_rows: int, options: ReadOptions
) -> dict[InputColumn, Floats]:
    """Read dates in their training order, unless one column proves that this file has another order."""
    texts = {f: text for f, text in columns.items() if f.type == "date" and isinstance(text, TextColumn)}
    dates = each_column(lambda f: f.from_dates(texts[f], options, as_trained=True), texts, n_rows)
    orders = zip(
        (feature.notation.date_order for feature in texts), (each.order for each in dates), strict=True
    )
    if any(trained and found and trained != found for trained, found in orders):
        dates = each_column(lambda f: f.from_dates(texts[f], options, as_trained=False), texts, n_rows)
    return {feature: each.seconds for feature, each in zip(texts, dates, strict=True)}


def _absent_columns(absent: Sequence[str], names: Collection[str]) -> InvalidInput:
    wanted = set(map(_letters_and_digits, absent))
    advice = ""
    if similar := [name for name in names if _letters_and_digits(name) in wanted and name not in absent]:
        advice = f"; rename {listed(map(quoted, similar))} to match"
    elif all(name.removeprefix("column_").isdigit() for name in absent) and absent[0].startswith("column_"):
        advice = "; if the file has no column names, pass header=false"
    shown = listed(map(quoted, absent), most=50)
    needed = f"the column {shown}, which is" if len(absent) == 1 else f"the columns {shown}, which are"
    return InvalidInput(f"The model needs {needed} absent{advice}.")


def _letters_and_digits(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _as_written(column: RawColumn) -> Column | pa.Array:
    return normalised(column).cells() if isinstance(column, TextColumn) else column


def _select_rows(cells: Column | pa.Array, mask: Flags) -> Column | pa.Array:
    return replace(cells, values=cells.values[mask]) if isinstance(cells, Column) else cells.filter(mask)


def _unseen_finding(name: str, labels: Iterable[Label]) -> Finding:
    shown = listed(map(quoted, dict.fromkeys(labels)), most=5)
    message = f"Column {quoted(name)} has {shown}, which the model has not seen and takes as missing."
    return Finding(code="unseen_category", message=message)
