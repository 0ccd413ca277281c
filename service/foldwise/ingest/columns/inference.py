"""Infer each column's type. A few decisions need the whole file, so there are two passes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column, plain_number
from foldwise.ingest.columns.date_spellings import looks_like_dates, looks_like_iso
from foldwise.ingest.columns.dates import parse_dates
from foldwise.ingest.columns.numbers import (
    DecimalEvidence,
    ParsedNumbers,
    are_codes,
    parse_numbers,
    without_missing,
)
from foldwise.ingest.columns.raw import RawColumn, as_categories, each_column
from foldwise.ingest.columns.text import (
    FALSE_WORDS,
    MISSING_WORDS,
    NA_WORDS,
    TRUE_WORDS,
    TextColumn,
    normalised,
)
from foldwise.ingest.columns.type_warnings import (
    category_findings,
    check_strays,
    decimal_code_findings,
    declared_text_findings,
)
from foldwise.ingest.notation import ColumnNotation
from foldwise.ingest.options import DecimalMark, ReadOptions, UploadOptions
from foldwise.ingest.raw_table import RawTable, listed


@dataclass(frozen=True, eq=False)
class ParsedText:
    """A text column whose missing words are removed and whose values have been tried as numbers."""

    text: TextColumn
    missing_words: list[str]
    """The words that were made missing in `text`."""
    without_na: TextColumn
    na_words: list[str]
    """The spellings of NA that were also made missing in `without_na`."""
    numbers: ParsedNumbers

    @cached_property
    def is_numeric(self) -> bool:
        return not (self.without_na.filled & np.isnan(self.numbers.likelier)).any()

    @cached_property
    def has_quantities(self) -> bool:
        """Whether the values are numbers that measure something, as opposed to codes such as 007."""
        text = self.without_na
        return self.is_numeric and bool(text.filled.any()) and not are_codes(text, self.numbers.likelier)


@dataclass(frozen=True, eq=False)
class InferredColumn:
    column: Column
    missing_words: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    notation: ColumnNotation = field(default_factory=ColumnNotation)
    keeps_na: bool = False


def parse_text(text: TextColumn, options: ReadOptions) -> ParsedText:
    uses_defaults = options.uses_default_missing
    text, missing_words = text.without({*(options.missing or ()), *(MISSING_WORDS if uses_defaults else ())})
    without_na, na_words = text.without(NA_WORDS if uses_defaults else ())
    return ParsedText(text, missing_words, without_na, na_words, parse_numbers(without_na, options.decimal))


def as_numbers(parsed: ParsedText, mark: DecimalMark | None, options: ReadOptions) -> Column:
    """Return the column as numbers, or refuse the first cell that is not one."""
    text = parsed.without_na
    numbers = parsed.numbers.under(mark or "point")
    advice = "correct the cell, or name that word in missing="
    if (strays := text.filled & np.isnan(numbers)).any():
        raise text.error(strays, f"which is not a number; {advice}")
    if (infinite := np.isinf(numbers)).any():
        raise text.error(infinite, f"which is infinite; {advice}")
    values = text.by_row(without_missing(numbers, options.missing))
    return Column(text.name, "numeric", np.require(values, requirements="W"))


def decimal_findings(parsed: ParsedText, evidence: DecimalEvidence) -> list[Finding]:
    """Warn where 1.234 was taken for a fraction although nothing in the file speaks for either mark."""
    is_assumed = not (evidence.option or evidence.proved_marks) and evidence.separator in ("\t", "|", " ")
    if not (is_assumed and parsed.numbers.is_ambiguous):
        return []
    value = quoted(parsed.without_na.first(parsed.numbers.differ())[0])
    message = (
        f"{value} in {quoted(parsed.text.name)} was read as a fraction; for thousands, pass decimal=comma."
    )
    return [Finding(code="decimal_assumed", message=message)]


def infer_types(
    read: Callable[[int], RawColumn], positions: Sequence[int], raw: RawTable, options: UploadOptions
) -> list[InferredColumn]:
    """`read` gives the column at a position. Numbers are converted at once, so that their text is freed."""
    separator = raw.reading.separator
    proved_marks: set[DecimalMark] = set()
    na_words: set[str] = set()
    inference = _TypeInference(options, DecimalEvidence(options.decimal, separator, proved_marks), na_words)

    def first_pass(position: int) -> InferredColumn | ParsedText:
        column = read(position)
        if isinstance(column, Column) or raw.declares_types:
            return inference.as_declared(column)
        parsed = parse_text(column, options)
        if parsed.is_numeric and parsed.numbers.proved_mark and column.name not in options.categorical:
            proved_marks.add(parsed.numbers.proved_mark)
        if parsed.has_quantities:
            na_words.update(parsed.na_words)
        needs_other_columns = not parsed.has_quantities or parsed.numbers.is_ambiguous
        return (
            parsed if needs_other_columns or column.name in options.categorical else inference.infer(parsed)
        )

    pending = dict(zip(positions, each_column(first_pass, positions, raw.n_rows), strict=True))

    def second_pass(position: int) -> InferredColumn:
        column = pending.pop(position)
        return inference.infer(column) if isinstance(column, ParsedText) else column

    return each_column(second_pass, positions, raw.n_rows)


def type_findings(inferred: Sequence[InferredColumn], options: ReadOptions) -> list[Finding]:
    findings = [finding for each in inferred for finding in each.findings]
    if names := [each.column.name for each in inferred if each.keeps_na]:
        message = f'"NA" was kept as a category in {listed(names)}; pass missing=NA if it means missing.'
        findings.append(Finding(code="na_kept", message=message))
    if {"point", "comma"} <= {options.decimal, *(each.notation.decimal for each in inferred)}:
        unusual = "point" if options.decimal == "comma" else "comma"
        names = [each.column.name for each in inferred if each.notation.decimal == unusual]
        message = f"The {unusual}s in {listed(names)} were read as decimal marks, unlike those elsewhere."
        findings.append(Finding(code="mixed_decimal_marks", message=message))
    return findings


@dataclass(frozen=True)
class _TypeInference:
    options: UploadOptions
    evidence: DecimalEvidence
    na_words: set[str]
    """The spellings of NA that the file's numeric columns use. These are missing in its text too."""

    def infer(self, parsed: ParsedText) -> InferredColumn:
        name = parsed.text.name
        if name in self.options.categorical:
            return self._as_requested_categories(parsed)
        if parsed.has_quantities or name in self.options.numeric or self._is_empty(parsed.text):
            return self._as_numbers(parsed)
        return self._as_booleans(parsed) or self._as_dates_or_text(parsed)

    def as_declared(self, column: RawColumn) -> InferredColumn:
        """Keep the type that the file declares, unless an option asks for another."""
        options = self.options
        is_requested_categorical = column.name in options.categorical
        if isinstance(column, Column):
            if column.type != "numeric" and column.name in options.numeric:
                raise InvalidInput(f"numeric names {quoted(column.name)}, which holds no numbers.")
            if column.type == "numeric":
                column = replace(column, values=without_missing(column.values, options.missing))
            return InferredColumn(as_categories(column, column.label) if is_requested_categorical else column)
        if column.name in options.numeric or not column.filled.any():
            alone = replace(self, evidence=DecimalEvidence(options.decimal, None))
            return alone._as_numbers(parse_text(column.without([""])[0], options))
        text, missing_words = column.without(options.missing or ())
        # JSON has no other way to hold a date than as ISO text.
        if not is_requested_categorical and looks_like_iso(text.values):
            seconds = parse_dates(text, "ymd", options.century_start).seconds
            if not (text.filled & np.isnan(seconds)).any():
                return InferredColumn(Column(text.name, "date", text.by_row(seconds)), missing_words)
        findings = [] if is_requested_categorical else declared_text_findings(text)
        return InferredColumn(normalised(text).as_categories(), missing_words, findings)

    def _is_empty(self, text: TextColumn) -> bool:
        return not text.without(self.na_words)[0].filled.any()

    def _as_numbers(self, parsed: ParsedText) -> InferredColumn:
        mark = self.evidence.choose_mark(parsed.without_na, parsed.numbers)
        return InferredColumn(
            as_numbers(parsed, mark, self.options),
            parsed.missing_words + parsed.na_words,
            decimal_findings(parsed, self.evidence),
            ColumnNotation(decimal=mark, unit=parsed.numbers.unit),
        )

    def _as_requested_categories(self, parsed: ParsedText) -> InferredColumn:
        text = parsed.without_na
        if parsed.has_quantities and not text.matches(r"[^-\d.,]").any():
            inferred = self._as_numbers(parsed)
            column = as_categories(inferred.column, plain_number)
            # Versions 1.1 and 1.10 are one number but two categories, while 1 and 1.0 are one of each.
            spellings = pc.replace_substring_regex(text.distinct(text.filled), r"[.,]0+$", "")
            if len(column.categories) == len(spellings.unique()):
                return replace(inferred, column=column)
        return self._as_booleans(parsed) or self._as_text(parsed)

    def _as_booleans(self, parsed: ParsedText) -> InferredColumn | None:
        text = parsed.without_na
        if not text.filled.any() or (text.filled & ~text.is_in(TRUE_WORDS | FALSE_WORDS)).any():
            return None
        values = text.by_row(np.where(text.filled, text.is_in(TRUE_WORDS), np.nan))
        column = as_categories(Column(text.name, "numeric", values), bool)
        return InferredColumn(column, parsed.missing_words + parsed.na_words)

    def _as_dates_or_text(self, parsed: ParsedText) -> InferredColumn:
        text = parsed.without_na
        findings = []
        if text.filled.any() and looks_like_dates(text):
            dates = parse_dates(text, self.options.date_order, self.options.century_start)
            if not (text.filled & np.isnan(dates.seconds)).any():
                column = Column(text.name, "date", text.by_row(dates.seconds))
                notation = ColumnNotation(date_order=dates.order)
                return InferredColumn(column, parsed.missing_words + parsed.na_words, notation=notation)
            findings = check_strays(text, dates.seconds, "dates")
        elif parsed.is_numeric:
            findings = decimal_code_findings(text)
        elif not are_codes(text, parsed.numbers.likelier):
            findings = check_strays(text, parsed.numbers.likelier, "numbers")
        inferred = self._as_text(parsed)
        return replace(inferred, findings=findings or category_findings(inferred.column))

    def _as_text(self, parsed: ParsedText) -> InferredColumn:
        text, na_words = parsed.text.without(self.na_words)
        keeps_na = "NA" in parsed.na_words and "NA" not in na_words
        column = normalised(text).as_categories()
        return InferredColumn(column, parsed.missing_words + na_words, keeps_na=keeps_na)
