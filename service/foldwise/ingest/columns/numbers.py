"""Numbers as people write them: either decimal mark, grouped thousands, a currency or a percentage."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.domain.core.arrays import Flags, Floats
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import MAX_EXACT_INTEGER
from foldwise.ingest.columns.text import PROBE_ROWS, TextColumn, all_match, floats
from foldwise.ingest.options import DecimalMark
from foldwise.ingest.raw_table import TEXT

_SPACES = " \xa0\u202f\u2009"
_CURRENCY_SIGN = r"(?:US|[ACR])?\$|[€£¥￥₹₩₽₺₪₫₱฿元円]"
_CURRENCY_CODE = r"USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|INR|BRL|SEK|NOK|DKK|PLN|kr\.?|zł|Kč"
# Each decimal mark, with the thousands separator that goes with it.
_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
_PROBE_VALUES = 50


def _pattern(mark: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{thousands}'’{_SPACES}]\d{{3}})+"
    lakhs = rf"[1-9]\d?([{thousands}]\d\d)+[{thousands}]\d{{3}}"
    whole = rf"({grouped}|{lakhs}|\d+)"
    digits = rf"({whole}([{mark}]\d*)?|[{mark}]\d+)"
    sign = "[-+−–]"
    gap = f"[{_SPACES}]"
    prefix = f"(({_CURRENCY_SIGN}){gap}*|({_CURRENCY_CODE}){gap}+)"
    suffix = f"{gap}?(%|{_CURRENCY_SIGN}|{_CURRENCY_CODE})"
    amount = f"({prefix}{digits}|{digits}({suffix})?)"
    spellings = [
        rf"{sign}?({amount}|{digits}[eE][-+]?\d+|(?i:inf|infinity))",
        rf"{prefix}{sign}{digits}",
        # Accountants write a negative amount in brackets or with the minus last, and zero as a dash.
        rf"\({amount}\)|{prefix}\({digits}\)|{whole}[{mark}]\d+-|{prefix}-",
    ]
    return f"^({'|'.join(spellings)})$"


_PATTERNS = {name: _pattern(*marks) for name, marks in _MARKS.items()}
_UNIT = f"%|{_CURRENCY_SIGN}|{_CURRENCY_CODE}"


@dataclass(frozen=True, eq=False)
class ParsedNumbers:
    """Each value of a text column under each decimal mark. NaN stands where it is missing or no number."""

    point: Floats
    comma: Floats
    unit: str | None = None
    """The currency or "%" that the numbers carry."""

    def under(self, mark: DecimalMark) -> Floats:
        return self.point if mark == "point" else self.comma

    @property
    def likelier(self) -> Floats:
        return self.under(self.proved_mark or "point")

    @cached_property
    def proved_mark(self) -> DecimalMark | None:
        """The mark under which more of the values are numbers, if there is one."""
        if self.point is self.comma:
            return None
        lead = np.count_nonzero(np.isnan(self.comma)) - np.count_nonzero(np.isnan(self.point))
        return "point" if lead > 0 else "comma" if lead < 0 else None

    @property
    def is_ambiguous(self) -> bool:
        return self.proved_mark is None and self.point is not self.comma and bool(self.differ().any())

    def differ(self) -> Flags:
        """Select the values, such as 1.234, that the two marks read as different numbers."""
        return (self.point < self.comma) | (self.point > self.comma)


def parse_numbers(text: TextColumn, likely_mark: DecimalMark | None) -> ParsedNumbers:
    no_numbers = _all_nan(len(text.values))
    if not _may_hold_numbers(text):
        return ParsedNumbers(no_numbers, no_numbers)
    has_points = text.may_hold(".")
    has_commas = text.may_hold(",")
    mark: DecimalMark = likely_mark or ("comma" if has_commas and not has_points else "point")
    values, unit = _parse(text.values, mark, is_plain=not (has_commas if mark == "point" else has_points))
    if not (has_points or has_commas):
        return ParsedNumbers(values, values, unit)
    other_mark: DecimalMark = "comma" if mark == "point" else "point"
    reads_all = np.count_nonzero(np.isnan(values)) == text.values.null_count
    # Python caches a compiled pattern. Arrow compiles it at each call, which is slow for short columns.
    first_values = filter(None, text.values[:_PROBE_VALUES].to_pylist())
    if reads_all and not all(map(_compiled(other_mark).match, first_values)):
        others, other_unit = no_numbers, None
    else:
        others, other_unit = _parse(text.values, other_mark)
    point, comma = (values, others) if mark == "point" else (others, values)
    return ParsedNumbers(point, comma, unit or other_unit)


def _may_hold_numbers(text: TextColumn) -> bool:
    if text.is_within("+", "9") or text.may_start_with("0123456789+-−.,(iI$€£¥￥₹฿元円").any():
        return True
    # A currency that starts with a letter is followed by a dollar sign or a space.
    return any(map(text.may_hold, "$ \xa0")) and text.may_hold_digits()


@lru_cache(maxsize=16)
def _all_nan(length: int) -> Floats:
    return np.broadcast_to(np.nan, length)


def _parse(values: pa.Array, decimal: DecimalMark, *, is_plain: bool = False) -> tuple[Floats, str | None]:
    """Return the numbers and their unit. `is_plain` says that Arrow's own cast is worth trying."""
    mark, _ = _MARKS[decimal]
    if is_plain:
        with suppress(pa.ArrowInvalid):
            # After a failure Arrow still goes on to the end, slowly, so the first values are tried alone.
            if len(values) > PROBE_ROWS:
                _cast(values[:_PROBE_VALUES], mark)
            return _cast(values, mark), None
    is_number = _match(values, decimal)
    if not is_number.true_count:
        return _all_nan(len(values)), None
    values = pc.if_else(is_number, values, None)
    if not pc.match_substring_regex(values, rf"[^-+\de{mark}]|-$").true_count:
        return _cast(values, mark), None
    unit = None
    if (with_unit := pc.match_substring_regex(values, _UNIT)).true_count:
        unit = re.findall(_UNIT, values[pc.index(with_unit, True).as_py()].as_py())[0]
        # A bare 7 among dollars is 7 dollars, but among percentages it may be 7% or 700%.
        if unit == "%" and with_unit.false_count:
            return _all_nan(len(values)), None
        values = pc.replace_substring(values, unit, "e-2" if unit == "%" else "")
    try:
        return _cast(_as_plain(values, decimal), mark), unit
    except pa.ArrowInvalid:
        # The column holds a second unit.
        return _all_nan(len(values)), None


@cache
def _compiled(decimal: DecimalMark) -> re.Pattern[str]:
    return re.compile(_PATTERNS[decimal], re.ASCII)


def _match(values: pa.Array, decimal: DecimalMark) -> pa.Array:
    """Arrow takes longer to compile the pattern than Python takes to match a few hundred values."""
    if len(values) > 500:
        return pc.match_substring_regex(values, _PATTERNS[decimal])
    pattern = _compiled(decimal)
    return pa.array([bool(value and pattern.fullmatch(value)) for value in values.to_pylist()], pa.bool_())


def _as_plain(values: pa.Array, decimal: DecimalMark) -> pa.Array:
    _, thousands = _MARKS[decimal]
    values = pc.replace_substring_regex(values, f"[{thousands}'’{_SPACES})]", "")
    if pc.match_substring_regex(values, "[(−–]|-$").true_count:
        for spelling, plain in {"^-$": "0", "[(−–]": "-", "^(.+)-$": r"-\1"}.items():
            values = pc.replace_substring_regex(values, spelling, plain)
    return values


def _cast(values: pa.Array, mark: str) -> Floats:
    return floats(values if mark == "." else pc.replace_substring(values, mark, "."))


def are_codes(text: TextColumn, numbers: Floats) -> bool:
    """Whether the values are labels that a number would not keep, such as 007, (1) or a 20-digit id."""
    if text.may_start_with("(").any() and all_match(text.values, r"^\(\d+\)$"):
        return True
    size = np.abs(numbers)
    suspects = (text.may_start_with("0") & ((size >= 1) | (size == 0))) | (size >= MAX_EXACT_INTEGER)
    if not suspects.any():
        return False
    values = text.values.filter(suspects)
    values = values.filter(pc.match_substring_regex(values, r"^(0\d+([.,]\d+)?|[-+]?\d{16,})$"))
    has_decimals = pc.match_substring_regex(values, "[.,]")
    integers = pc.utf8_ltrim(values.filter(pc.invert(has_decimals)), "+-")
    if pc.not_equal(integers, str(MAX_EXACT_INTEGER)).true_count:
        return True
    return bool(has_decimals.true_count) and not _are_zero_padded(text, numbers)


def _are_zero_padded(text: TextColumn, numbers: Floats) -> bool:
    """Measurements such as 05.3 and 12.1 share one format. Codes such as 008.45 and 401.9 do not."""
    written = text.distinct(~np.isnan(numbers))
    n_decimals = pc.binary_length(pc.replace_substring_regex(written, r"^[^.,]*", ""))
    has_one_spelling_each = len(written) == len(np.unique(numbers[~np.isnan(numbers)]))
    are_months = all_match(written, r"^(0[1-9]|1[0-2])\.(19|20)\d\d$")
    return len(n_decimals.unique()) == 1 and has_one_spelling_each and not are_months


def without_missing(numbers: Floats, missing: Collection[str] | None) -> Floats:
    """Compare as numbers, so that `missing=-999` also covers -999.0."""
    if not missing:
        return numbers
    return np.where(np.isin(numbers, _parse(pa.array(missing, TEXT), "point")[0]), np.nan, numbers)


@dataclass(frozen=True)
class DecimalEvidence:
    """What decides the mark of a column such as 1.234, which either decimal mark can read."""

    option: DecimalMark | None
    separator: str | None
    proved_marks: Collection[DecimalMark] = ()
    """The marks that the file's columns prove."""

    def choose_mark(self, text: TextColumn, numbers: ParsedNumbers) -> DecimalMark | None:
        """Return None if the column has no decimal mark and no thousands separator."""
        if self.option and numbers.differ().any():
            return self.option
        if not numbers.is_ambiguous:
            return numbers.proved_mark
        has_points = bool(pc.match_substring(text.values, ".").true_count)
        suggests_comma = self.separator == ";" or "comma" in self.proved_marks
        if has_points and (self.separator == "," or not suggests_comma):
            return "point"
        # A workbook has no separator, and its number cells have a point whatever its text cells use.
        if len(self.proved_marks) == 1 and (self.separator or not has_points):
            return next(iter(self.proved_marks))
        raise ambiguous_mark(text, numbers)


def ambiguous_mark(text: TextColumn, numbers: ParsedNumbers) -> InvalidInput:
    at = int(numbers.differ().argmax())
    return text.error(
        np.arange(len(text.values)) == at,
        f"which is {numbers.point[at]:.15g} with decimal=point and {numbers.comma[at]:.15g} with "
        "decimal=comma; pass one of them",
    )
