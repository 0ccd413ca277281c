"""Numbers as people write them: either decimal mark, grouped thousands, a currency sign or a percentage."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.domain.arrays import Flags, Floats
from foldwise.domain.model import MAX_EXACT_INTEGER
from foldwise.ingest.grid import TEXT
from foldwise.ingest.options import DecimalMark
from foldwise.ingest.words import Words, flags

_SPACES = "'’ \xa0\u202f\u2009"
_CURRENCIES = "$€£¥￥₹"
_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}


def _pattern(mark: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{thousands}{_SPACES}]\d{{3}})+"
    lakhs = rf"[1-9]\d?([{thousands}]\d\d)+[{thousands}]\d{{3}}"
    digits = rf"(({grouped}|{lakhs}|\d+)([{mark}]\d*)?|[{mark}]\d+)"
    sign, currency, gap = "[-+−]?", f"[{_CURRENCIES}]", r"\p{Zs}?"
    plain = rf"{sign}({digits}([eE][-+]?\d+|{gap}%|{gap}{currency})?|(?i:inf|infinity))"
    return rf"^({plain}|({sign}{currency}{gap}|{currency}{gap}{sign}){digits})$"


_PATTERNS = {name: _pattern(*marks) for name, marks in _MARKS.items()}
_PROBE_WORDS = 50


class Numbers(NamedTuple):
    """Each word's value under each decimal mark; NaN where it is missing or no number."""

    point: Floats
    comma: Floats

    def under(self, mark: DecimalMark) -> Floats:
        return self.point if mark == "point" else self.comma

    @property
    def likelier(self) -> DecimalMark:
        return "comma" if np.isnan(self.comma).sum() < np.isnan(self.point).sum() else "point"

    @property
    def proof(self) -> DecimalMark | None:
        """The mark that some word demands."""
        return self.likelier if np.isnan(self.comma).sum() != np.isnan(self.point).sum() else None


def parse_numbers(words: Words, decimal: DecimalMark | None) -> Numbers:
    """With `decimal` given, both readings are that one."""
    if decimal == "comma":
        values = _parse(words.text, "comma")
        return Numbers(values, values)
    point = _parse_plain(words.text)
    if point is None:
        point = _parse(words.text, "point")
    elif not pc.match_substring(words.text, ".").true_count:
        return Numbers(point, point)
    elif (
        decimal is None
        and np.isnan(_parse(words.text[:_PROBE_WORDS], "comma"))[words.filled[:_PROBE_WORDS]].any()
    ):
        return Numbers(point, np.full(len(point), np.nan))
    return Numbers(point, point if decimal else _parse(words.text, "comma"))


def _parse_plain(text: pa.Array) -> Floats | None:
    try:
        # Arrow goes on to the end after a failure, slowly, so the first words are tried alone.
        text[:_PROBE_WORDS].cast(pa.float64())
        return _floats(text)
    except pa.ArrowInvalid:
        return None


def _parse(text: pa.Array, decimal: DecimalMark) -> Floats:
    mark, thousands = _MARKS[decimal]
    matched = pc.match_substring_regex(text, _PATTERNS[decimal])
    if not matched.true_count:
        return np.full(len(text), np.nan)
    text = pc.if_else(matched, text, None)
    if pc.match_substring_regex(text, rf"[^-+\de{mark}]").true_count:
        if _mixes_units(text):
            return np.full(len(text), np.nan)
        text = pc.replace_substring_regex(text, rf"[{thousands}{_SPACES}{_CURRENCIES}\p{{Zs}}]", "")
        text = pc.replace_substring(pc.replace_substring(text, "−", "-"), "%", "e-2")
    return _floats(pc.replace_substring(text, mark, "."))


def _mixes_units(text: pa.Array) -> bool:
    """A bare 7 among dollars is 7 dollars, but among percentages it may be 7% or 700%."""
    percentages = pc.ends_with(text, "%")
    currencies = sum(pc.match_substring(text, sign).true_count > 0 for sign in _CURRENCIES)
    return bool(currencies > 1 or (percentages.true_count and percentages.false_count))


def _floats(text: pa.Array) -> Floats:
    values: Floats = text.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    return values


def are_codes(words: Words, values: Floats) -> bool:
    """Digits that a number would not keep: a leading zero, or more than a float holds exactly."""
    suspects = (flags(pc.starts_with(words.text, "0")) & (values == np.rint(values))) | (
        np.abs(values) >= MAX_EXACT_INTEGER
    )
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
        differs = differing(numbers)
        if numbers.proof or not differs.any():
            return numbers.likelier
        has_points = bool(pc.match_substring(words.text, ".").true_count)
        if has_points and (self.separator == "," or (self.separator != ";" and "comma" not in self.proofs)):
            return "point"
        if len(self.proofs) == 1:
            return next(iter(self.proofs))
        word = int(differs.argmax())
        raise words.fault(
            np.arange(len(differs)) == word,
            f"which is {numbers.point[word]:.15g} with decimal=point and {numbers.comma[word]:.15g} with "
            "decimal=comma; pass one of them",
        )


def differing(numbers: Numbers) -> Flags:
    if numbers.point is numbers.comma:
        return np.zeros(len(numbers.point), dtype=np.bool_)
    return (numbers.point < numbers.comma) | (numbers.point > numbers.comma)
