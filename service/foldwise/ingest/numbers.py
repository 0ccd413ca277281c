"""Numbers as people write them: either decimal mark, grouped thousands, a currency sign or a percentage."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.domain.core.arrays import Flags, Floats
from foldwise.domain.core.schema import MAX_EXACT_INTEGER
from foldwise.ingest.grid import TEXT
from foldwise.ingest.options import DecimalMark
from foldwise.ingest.words import PROBE_ROWS, Words, floats

_APOSTROPHES = "'’"
_SPACES = " \xa0\u202f\u2009"
_CURRENCIES = "$€£¥￥₹"
_INITIALS = f"0123456789+-−.,iI{_CURRENCIES}"
_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}


def _pattern(mark: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{thousands}{_APOSTROPHES}{_SPACES}]\d{{3}})+"
    lakhs = rf"[1-9]\d?([{thousands}]\d\d)+[{thousands}]\d{{3}}"
    digits = rf"(({grouped}|{lakhs}|\d+)([{mark}]\d*)?|[{mark}]\d+)"
    sign, currency, gap = "[-+−]?", f"[{_CURRENCIES}]", f"[{_SPACES}]?"
    plain = rf"{sign}({digits}([eE][-+]?\d+|{gap}%|{gap}{currency})?|(?i:inf|infinity))"
    return rf"^({plain}|({sign}{currency}{gap}|{currency}{gap}{sign}){digits})$"


_PATTERNS = {name: _pattern(*marks) for name, marks in _MARKS.items()}
_PROBE_WORDS = 50


@dataclass(frozen=True, eq=False)
class Numbers:
    """Each word's value under each decimal mark; NaN where it is missing or no number."""

    point: Floats
    comma: Floats

    def under(self, mark: DecimalMark) -> Floats:
        return self.point if mark == "point" else self.comma

    @property
    def likelier(self) -> Floats:
        return self.under(self.proof or "point")

    @cached_property
    def proof(self) -> DecimalMark | None:
        """The mark under which more words are numbers."""
        if self.point is self.comma:
            return None
        lead = np.count_nonzero(np.isnan(self.comma)) - np.count_nonzero(np.isnan(self.point))
        return "point" if lead > 0 else "comma" if lead < 0 else None

    def differ(self) -> Flags:
        return (self.point < self.comma) | (self.point > self.comma)


def parse_numbers(words: Words, decimal: DecimalMark | None) -> Numbers:
    """With `decimal` given, both readings are that one."""
    nothing = _nothing(len(words.text))
    if not (words.is_within("+", "9") or words.may_start_with(_INITIALS).any()):
        return Numbers(nothing, nothing)
    has_points, has_commas = words.may_hold("."), words.may_hold(",")
    mark: DecimalMark = decimal or ("comma" if has_commas and not has_points else "point")
    values = _parse(words.text, mark, is_plain=not (has_commas if mark == "point" else has_points))
    if decimal or not (has_points or has_commas):
        return Numbers(values, values)
    rival: DecimalMark = "comma" if mark == "point" else "point"
    reads_all = np.count_nonzero(np.isnan(values)) == words.text.null_count
    # Arrow would compile the pattern anew for each column, which is most of the time that a short one takes.
    first_words = filter(None, words.text[:_PROBE_WORDS].to_pylist())
    is_beaten = reads_all and not all(re.match(_PATTERNS[rival], word) for word in first_words)
    rivals = nothing if is_beaten else _parse(words.text, rival)
    return Numbers(values, rivals) if mark == "point" else Numbers(rivals, values)


@lru_cache(maxsize=16)
def _nothing(n_words: int) -> Floats:
    return np.broadcast_to(np.nan, n_words)


def _parse(text: pa.Array, decimal: DecimalMark, *, is_plain: bool = False) -> Floats:
    mark, thousands = _MARKS[decimal]
    if is_plain:
        with suppress(pa.ArrowInvalid):
            # Arrow goes on to the end after a failure, slowly, so the first of many words are tried alone.
            if len(text) > PROBE_ROWS:
                _floats(text[:_PROBE_WORDS], mark)
            return _floats(text, mark)
    matched = pc.match_substring_regex(text, _PATTERNS[decimal])
    if not matched.true_count:
        return np.full(len(text), np.nan)
    text = pc.if_else(matched, text, None)
    if pc.match_substring_regex(text, rf"[^-+\de{mark}]").true_count:
        if _mixes_units(text):
            return np.full(len(text), np.nan)
        text = pc.replace_substring_regex(text, f"[{thousands}{_APOSTROPHES}{_SPACES}{_CURRENCIES}]", "")
        text = pc.replace_substring(pc.replace_substring(text, "−", "-"), "%", "e-2")
    return _floats(text, mark)


def _mixes_units(text: pa.Array) -> bool:
    """A bare 7 among dollars is 7 dollars, but among percentages it may be 7% or 700%."""
    percentages = pc.ends_with(text, "%")
    currencies = sum(pc.match_substring(text, sign).true_count > 0 for sign in _CURRENCIES)
    return bool(currencies > 1 or (percentages.true_count and percentages.false_count))


def _floats(text: pa.Array, mark: str) -> Floats:
    pointed = text if mark == "." else pc.replace_substring(text, mark, ".")
    return floats(pointed)


def are_codes(words: Words, values: Floats) -> bool:
    """Digits that a number would not keep: a leading zero, or more than a float holds exactly."""
    size = np.abs(values)
    suspects = (words.may_start_with("0") & ((size >= 1) | (size == 0))) | (size >= MAX_EXACT_INTEGER)
    if not suspects.any():
        return False
    text = words.text.filter(suspects)
    digits = pc.utf8_ltrim(text.filter(pc.match_substring_regex(text, r"^(0\d+|[-+]?\d{16,})$")), "+-")
    return bool(pc.not_equal(digits, str(MAX_EXACT_INTEGER)).true_count)


def less_missing(values: Floats, missing: Collection[str] | None) -> Floats:
    """With `missing=-999`, -999.0 is missing too."""
    if not missing:
        return values
    return np.where(np.isin(values, _parse(pa.array(missing, TEXT), "point")), np.nan, values)


def refuse_infinite(words: Words, values: Floats) -> None:
    if (infinite := np.isinf(values)).any():
        raise words.fault(infinite, "which is infinite; mend the cell, or name that word in missing=")


@dataclass(frozen=True)
class DecimalEvidence:
    """What a whole file says of a column such as 1.234, which either mark can read."""

    proofs: Collection[DecimalMark]
    separator: str | None

    def settle(self, words: Words, numbers: Numbers) -> DecimalMark:
        if numbers.proof or not (differs := numbers.differ()).any():
            return numbers.proof or "point"
        has_points = bool(pc.match_substring(words.text, ".").true_count)
        if has_points and (self.separator == "," or (self.separator != ";" and "comma" not in self.proofs)):
            return "point"
        # In a workbook, a cell that is a number has a point whatever its text cells use.
        if len(self.proofs) == 1 and (self.separator or not has_points):
            return next(iter(self.proofs))
        word = int(differs.argmax())
        raise words.fault(
            np.arange(len(differs)) == word,
            f"which is {numbers.point[word]:.15g} with decimal=point and {numbers.comma[word]:.15g} with "
            "decimal=comma; pass one of them",
        )
