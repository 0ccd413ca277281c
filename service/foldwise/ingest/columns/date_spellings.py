"""The ways in which people spell a date, as regular expressions over lower-case text."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.columns.text import TextColumn, all_match

_MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, len(name))
}
_PART = r"\d{1,4}|[a-z]{3,9}"
# Day, month and year in any order, with an optional time and zone. Other spellings are rewritten to this.
DATE = (
    rf"^(?P<first>{_PART})(?P<mark>[-/. 年])(?P<second>{_PART})(?:[-/. 月]|, )(?P<third>\d{{1,4}})日?"
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?P<zone_sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_NAME = f"({'|'.join(MONTH_NUMBERS)})"
_YEAR = r"(1[6-9]\d\d|2[01]\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(\d\d?)(?:st|nd|rd|th|\.)?"
_DAY_REWRITES = {
    rf"^(\d\d?){_NAME}(\d\d|\d{{4}})$": r"\1-\2-\3",
    rf"^(\d\d?){_NAME}(\d\d|\d{{4}})[: ](\d\d?:.*)$": r"\1-\2-\3 \4",
    rf"^{_WEEKDAY}{_DAY} {_NAME}[.,]? (\d{{4}})\b": r"\1-\2-\3",
    rf"^{_WEEKDAY}{_NAME}\.? +{_DAY},? (\d{{4}})\b": r"\2-\1-\3",
}
# A month or a quarter stands for its first day.
_MONTH_REWRITES = {
    rf"^{_NAME}(?:[-/ .]|[.,] )?{_YEAR}$": r"\2-\1-1",
    rf"^{_YEAR}[-/ ]?{_NAME}$": r"\1-\2-1",
    rf"^(0?[1-9]|1[0-2])[-/.]{_YEAR}$": r"\2-\1-1",
    rf"^{_YEAR}[-/](0[1-9]|1[0-2])$": r"\1-\2-1",
    rf"^{_YEAR}(?: ?m|年)(0?[1-9]|1[0-2])月?$": r"\1-\2-1",
    **{rf"^(?:{_YEAR}[- ]?q{q}|(?:q{q}[-/ ]|{q}q ?){_YEAR})$": rf"\1\2-{3 * q - 2}-1" for q in (1, 2, 3, 4)},
}
# This is how Excel shows a month. Jan-18 could also be a day, so `_are_short_months` must confirm it.
_SHORT_MONTH = rf"^{_NAME}(?:[- ]| ?')(\d\d)$"
_ANY_DAY = re.compile("|".join([DATE, *_DAY_REWRITES]))
_ANY_MONTH = re.compile("|".join(_MONTH_REWRITES))
_ANY_MONTH_OR_SHORT = re.compile(f"{_ANY_MONTH.pattern}|{_SHORT_MONTH}")
_SAMPLE_VALUES = 50
_SEASONS = {f"{year}{mark}{year - 1999:02}" for year in range(2000, 2012) for mark in "-/"}


def rewritten(values: pa.Array) -> pa.Array:
    """Rewrite the other spellings so that `DATE` matches them."""
    for pattern, replacement in (_DAY_REWRITES | _MONTH_REWRITES | {_SHORT_MONTH: r"1-\1-\2"}).items():
        values = pc.replace_substring_regex(values, pattern, replacement)
    return values


def is_date_spelling(value: str) -> bool:
    return bool(_ANY_DAY.match(value.lower()) or _ANY_MONTH.match(value.lower()))


def looks_like_iso(values: pa.Array) -> bool:
    return all_match(values, r"^\d{4}-\d\d-\d\d")


def looks_like_dates(text: TextColumn) -> bool:
    """Judge by the first values, so that most columns of text are never parsed as dates."""
    if not text.may_hold_digits():
        return False
    sample = [value.lower() for value in text.values.drop_null()[:_SAMPLE_VALUES].to_pylist()]
    if 2 * sum(bool(_ANY_DAY.match(value)) for value in sample) >= len(sample):
        return True
    if not any(map(_ANY_MONTH_OR_SHORT.match, sample)):
        return False
    # Case numbers such as 45/2018 and seasons such as 2011-12 resemble months, so every value must be one.
    dated = pc.utf8_lower(text.distinct(text.matches(r"\d")))
    if all_match(dated, _SHORT_MONTH):
        return _are_short_months(dated.to_pylist())
    return all_match(dated, _ANY_MONTH.pattern) and not _SEASONS.issuperset(dated.to_pylist())


def _are_short_months(values: list[str]) -> bool:
    """The numbers are years if one cannot be a day, or if they form a run shorter than that of the months."""
    months = {value[:3] for value in values}
    numbers = {int(value[-2:]) for value in values}
    is_run = max(numbers) - min(numbers) + 1 == len(numbers)
    return min(numbers) == 0 or max(numbers) > 31 or (is_run and len(numbers) < len(months))
