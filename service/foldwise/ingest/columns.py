"""Decide each column's type. Some decisions need the whole file, so every column is drafted first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow.compute as pc

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column, plain_number
from foldwise.ingest.dates import looks_like_dates, looks_like_iso, parse_dates
from foldwise.ingest.doubts import check_strays, declared_text_findings, text_findings
from foldwise.ingest.grid import Grid, listed
from foldwise.ingest.layout import Cells, as_categories, each_column
from foldwise.ingest.numbers import (
    DecimalEvidence,
    Numbers,
    are_codes,
    less_missing,
    parse_numbers,
    refuse_infinite,
)
from foldwise.ingest.options import DecimalMark, ReadOptions, UploadOptions
from foldwise.ingest.words import (
    FALSE_WORDS,
    MISSING_AMONG_NUMBERS,
    MISSING_WORDS,
    TRUE_WORDS,
    Words,
    tidied,
)


@dataclass(frozen=True, eq=False)
class Draft:
    """A text column, tried as numbers."""

    words: Words
    missing: list[str]
    """The words taken out of `words`."""
    less_na: Words
    na: list[str]
    """The spellings of NA taken out of `less_na` besides."""
    numbers: Numbers

    @cached_property
    def is_numeric(self) -> bool:
        return not (self.less_na.filled & np.isnan(self.numbers.likelier)).any()

    @cached_property
    def has_quantities(self) -> bool:
        words = self.less_na
        return self.is_numeric and bool(words.filled.any()) and not are_codes(words, self.numbers.likelier)


@dataclass(frozen=True, eq=False)
class Typed:
    column: Column
    missing: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    decimal: DecimalMark | None = None
    keeps_na: bool = False


def draft_of(words: Words, options: ReadOptions) -> Draft:
    words, missing = words.without(MISSING_WORDS if options.missing is None else options.missing)
    less_na, na = words.without(MISSING_AMONG_NUMBERS if options.missing is None else ())
    return Draft(words, missing, less_na, na, parse_numbers(less_na, options.decimal))


def evidence_of(drafts: Sequence[Draft], separator: str | None) -> DecimalEvidence:
    proofs = (draft.numbers.proof for draft in drafts if draft.is_numeric)
    return DecimalEvidence({proof for proof in proofs if proof}, separator)


def as_numbers(draft: Draft, evidence: DecimalEvidence, options: ReadOptions) -> Typed:
    """The column as numbers, or a refusal of the first cell that is not one."""
    words = draft.less_na
    mark = options.decimal or evidence.settle(words, draft.numbers)
    values = draft.numbers.under(mark)
    if (strays := words.filled & np.isnan(values)).any():
        raise words.fault(strays, "which is not a number; mend the cell, or name that word in missing=")
    refuse_infinite(words, values)
    column = Column(words.name, "numeric", words.by_row(less_missing(values, options.missing)))
    proved = mark if draft.numbers.proof or options.decimal else None
    return Typed(column, draft.missing + draft.na, decimal_findings([draft], evidence), proved)


def decimal_findings(drafts: Sequence[Draft], evidence: DecimalEvidence) -> list[Finding]:
    for draft in drafts if not evidence.proofs and evidence.separator in ("\t", "|") else ():
        if (unsure := draft.numbers.differ()).any():
            word, name = quoted(draft.less_na.distinct(unsure)[0].as_py()), quoted(draft.words.name)
            message = f"{word} in {name} was read as a fraction; for thousands, pass decimal=comma."
            return [Finding(code="decimal_assumed", message=message)]
    return []


def type_columns(columns: Sequence[Cells], n_rows: int, grid: Grid, options: UploadOptions) -> list[Typed]:
    if grid.declares_types:
        return each_column(partial(_as_declared, options=options), columns, n_rows)
    texts = [cells for cells in columns if isinstance(cells, Words)]
    drafts = each_column(partial(draft_of, options=options), texts, n_rows)
    evidence = evidence_of(
        [d for d in drafts if d.words.name not in options.categorical], grid.reading.separator
    )
    na = {word for draft in drafts if draft.na and draft.has_quantities for word in draft.na}
    return each_column(_Typist(options, evidence, na).type, drafts, n_rows)


def file_findings(typed: Sequence[Typed]) -> list[Finding]:
    findings = [finding for each in typed for finding in each.findings]
    if names := [each.column.name for each in typed if each.keeps_na]:
        message = f'"NA" was kept as a category in {listed(names)}; pass missing=NA if it means missing.'
        findings.append(Finding(code="na_kept", message=message))
    if {"point", "comma"} <= {each.decimal for each in typed}:
        names = [each.column.name for each in typed if each.decimal == "comma"]
        message = (
            f"The commas in {listed(names)} were read as decimal marks, although other columns use points."
        )
        findings.append(Finding(code="mixed_decimal_marks", message=message))
    return findings


@dataclass(frozen=True)
class _Typist:
    options: UploadOptions
    evidence: DecimalEvidence
    na: set[str]
    """The spellings of NA that the file's numeric columns use."""

    def type(self, draft: Draft) -> Typed:
        name = draft.words.name
        if name in self.options.categorical:
            return self._as_asked_categories(draft)
        if (
            name in self.options.numeric
            or not draft.words.without(self.na)[0].filled.any()
            or draft.has_quantities
        ):
            return as_numbers(draft, self.evidence, self.options)
        return _as_booleans(draft) or self._as_dates_or_text(draft)

    def _as_asked_categories(self, draft: Draft) -> Typed:
        if draft.has_quantities and not draft.less_na.matching(r"[^-\d.,]").any():
            typed = as_numbers(draft, self.evidence, self.options)
            column = as_categories(typed.column, plain_number)
            # Versions 1.1 and 1.10 are one number but two categories, while 1 and 1.0 are one of each.
            spellings = pc.replace_substring_regex(
                draft.less_na.distinct(draft.less_na.filled), r"[.,]0+$", ""
            )
            if len(column.categories) == len(spellings.unique()):
                return replace(typed, column=column)
        return _as_booleans(draft) or self._as_text(draft)

    def _as_dates_or_text(self, draft: Draft) -> Typed:
        words = draft.less_na
        findings = []
        values = draft.numbers.likelier
        if words.filled.any() and looks_like_dates(words.text):
            seconds = parse_dates(words, self.options.date_order)
            if not (words.filled & np.isnan(seconds)).any():
                return Typed(Column(words.name, "date", words.by_row(seconds)), draft.missing + draft.na)
            findings = check_strays(words, seconds, "dates")
        elif not draft.is_numeric and not are_codes(words, values):
            findings = check_strays(words, values, "numbers")
        typed = self._as_text(draft)
        return replace(typed, findings=findings or text_findings(typed.column))

    def _as_text(self, draft: Draft) -> Typed:
        words, na = draft.words.without(self.na)
        keeps_na = "NA" in draft.na and "NA" not in na
        return Typed(tidied(words).as_categories(), draft.missing + na, keeps_na=keeps_na)


def _as_booleans(draft: Draft) -> Typed | None:
    words = draft.less_na
    if not words.filled.any() or (words.filled & ~words.among(TRUE_WORDS | FALSE_WORDS)).any():
        return None
    values = words.by_row(np.where(words.filled, words.among(TRUE_WORDS), np.nan))
    return Typed(as_categories(Column(words.name, "numeric", values), bool), draft.missing + draft.na)


def _as_declared(cells: Cells, options: UploadOptions) -> Typed:
    if isinstance(cells, Column):
        if cells.type != "numeric" and cells.name in options.numeric:
            raise InvalidInput(f"numeric names {quoted(cells.name)}, which holds no numbers.")
        if cells.type == "numeric":
            cells = replace(cells, values=less_missing(cells.values, options.missing))
        return Typed(as_categories(cells, cells.label) if cells.name in options.categorical else cells)
    if cells.name in options.numeric or not cells.filled.any():
        return as_numbers(draft_of(cells.without([""])[0], options), DecimalEvidence((), None), options)
    words, missing = cells.without(options.missing or ())
    # JSON has no other way to hold a date.
    if words.name not in options.categorical and looks_like_iso(words.text):
        seconds = parse_dates(words, "ymd")
        if not (words.filled & np.isnan(seconds)).any():
            return Typed(Column(words.name, "date", words.by_row(seconds)), missing)
    findings = [] if words.name in options.categorical else declared_text_findings(words)
    return Typed(tidied(words).as_categories(), missing, findings)
