"""Dates as people write them. The order of day and month is proved by the column or given, never guessed."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.domain.core.arrays import Codes, Flags, Floats
from foldwise.domain.core.table import date_text
from foldwise.ingest.grid import TEXT
from foldwise.ingest.options import DateOrder
from foldwise.ingest.words import Words, all_match, flags, floats

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, len(name))
}
_PART = r"\d{1,4}|[a-z]{3,9}"
_DATE = (
    rf"^(?P<first>{_PART})(?P<mark>[-/. 年])(?P<second>{_PART})(?:[-/. 月]|, )(?P<third>\d{{1,4}})日?"
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<zone_sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_NAME = f"({'|'.join(_MONTH_NUMBERS)})"
_YEAR = r"(1[6-9]\d\d|2[01]\d\d)"
# Other spellings of a day, each with its rewriting as `_DATE` reads it.
_DAY_SPELLINGS = {
    rf"^(\d\d?){_NAME}(\d\d|\d{{4}})$": r"\1-\2-\3",
    rf"^(\d\d?){_NAME}(\d\d|\d{{4}})[: ](\d\d?:.*)$": r"\1-\2-\3 \4",
}
# A month or a quarter stands for its first day.
_MONTH_SPELLINGS = {
    rf"^{_NAME}(?:[-/ .]|[.,] )?{_YEAR}$": r"\2-\1-1",
    rf"^{_YEAR}[-/ ]?{_NAME}$": r"\1-\2-1",
    rf"^(0?[1-9]|1[0-2])[-/]{_YEAR}$": r"\2-\1-1",
    rf"^{_YEAR}[-/](0[1-9]|1[0-2])$": r"\1-\2-1",
    rf"^{_YEAR}(?: ?m|年)(0?[1-9]|1[0-2])月?$": r"\1-\2-1",
}
_ISO_START = r"^\d{4}-\d\d-\d\d"
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
# The years 1 to 9999, which are those that can be shown.
EARLIEST, LATEST = -62135596800, 253402300799


def parse_dates(words: Words, order: DateOrder | None) -> Floats:
    """Each word in seconds since 1970; NaN where it is missing or no date."""
    if (seconds := _parse_iso(words.text)) is not None:
        return seconds
    # Taking a word apart costs ten times as much as finding that it was seen before.
    encoded = words.text.dictionary_encode(null_encoding="encode")
    parts = _Parts(encoded.dictionary)
    index: Codes = encoded.indices.to_numpy()
    readings = {each: parts.seconds(each).take(index) for each in _ORDERS}
    if order is None:
        return _only_reading(words, readings)
    # A year in front or a month's name leaves no doubt, and one file may hold several kinds of date.
    any_reading = np.fmax.reduce([*readings.values()])
    seconds = np.where(parts.is_plain.take(index), any_reading, readings[order])
    if (contrary := np.isnan(seconds) & ~np.isnan(any_reading)).any():
        raise words.fault(contrary, f"which is no date with date_order={order}")
    return seconds


def _only_reading(words: Words, readings: dict[DateOrder, Floats]) -> Floats:
    best, *others = sorted(readings, key=lambda order: np.isnan(readings[order]).sum())
    is_date = ~np.isnan(readings[best])
    for other in others if is_date.sum() > words.filled.sum() / 2 else ():
        differs = is_date & (readings[other] != readings[best])
        if differs.any() and not np.isnan(readings[other][is_date]).any():
            word = int(differs.argmax())
            one, another = (
                f"{date_text(readings[order][word])} with date_order={order}" for order in (best, other)
            )
            raise words.fault(
                np.arange(len(differs)) == word, f"which is {one} and {another}; pass one of them"
            )
    return readings[best]


def looks_like_iso(text: pa.Array) -> bool:
    return all_match(text, _ISO_START)


def looks_like_dates(text: pa.Array) -> bool:
    """A cheap first look, at the first few words."""
    pattern = "|".join([_DATE, *_DAY_SPELLINGS])
    matched = pc.match_substring_regex(text.drop_null()[:200], pattern, ignore_case=True)
    return bool(matched.true_count >= matched.false_count) or _are_months(text)


def _are_months(text: pa.Array) -> bool:
    """Whether every cell that holds a digit is a month. Seasons such as 2011-12 and 2012-13 are not."""
    pattern = "|".join(_MONTH_SPELLINGS)
    if not pc.match_substring_regex(text.drop_null()[:200], pattern, ignore_case=True).true_count:
        return False
    dated = text.filter(pc.match_substring_regex(text, r"\d")).unique()
    if pc.match_substring_regex(dated, pattern, ignore_case=True).false_count:
        return False
    seasons = [f"{year}{mark}{year - 1999:02}" for year in range(2000, 2012) for mark in "-/"]
    return bool(pc.is_in(dated, pa.array(seasons, TEXT)).false_count)


def _respelled(text: pa.Array) -> pa.Array:
    text = pc.utf8_lower(text)
    for pattern, replacement in (_DAY_SPELLINGS | _MONTH_SPELLINGS).items():
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _parse_iso(text: pa.Array) -> Floats | None:
    for zone in (None, "UTC"):
        try:
            text[:50].cast(pa.timestamp("us", zone))
            return _shown(seconds_of(text.cast(pa.timestamp("us", zone))))
        except pa.ArrowInvalid:
            continue
    return None


def seconds_of(timestamps: pa.Array) -> Floats:
    seconds: Floats = timestamps.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6
    return seconds


def _shown(seconds: Floats) -> Floats:
    return np.where((seconds >= EARLIEST) & (seconds <= LATEST), seconds, np.nan)


class _Parts:
    def __init__(self, text: pa.Array) -> None:
        self._found = pc.extract_regex(_respelled(text), _DATE)
        self._date = [self._part(name) for name in ("first", "second", "third")]
        self._named = [flags(pc.ascii_is_alpha(part)) for part in self._date]
        self._digits = [pc.binary_length(part).fill_null(0).to_numpy() for part in self._date]
        self._numbers = [self._date_number(part) for part in self._date]
        self._time = self._time_of_day()
        self._has_name = self._named[0] | self._named[1]
        self.is_plain = self._has_name | (self._digits[0] == 4)

    def seconds(self, order: DateOrder) -> Floats:
        y, m, d = map(order.index, "ymd")
        year, month, day = (self._numbers[position] for position in (y, m, d))
        # 1.2.10 is more often a version than a date, and 31-Jan-24 never starts with its year.
        is_no_version = self._mark_is("/") | ((self._digits[d] == 2) & (self._digits[m] == 2))
        is_short = (self._digits[y] == 2) & np.where(self._has_name, order != "ymd", is_no_version)
        year = np.where(is_short, year + np.where(year < 69, 2000, 1900), year)
        valid = (
            (is_short | (self._digits[y] == 4)) & ~self._named[y] & ~self._named[d] & (self._digits[d] <= 2)
        )
        valid &= (month >= 1) & (month <= 12) & (day >= 1) & (self._has_name | ~self._mark_is(" "))
        months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
        first, following = (each.astype("datetime64[D]").astype(np.int64) for each in (months, months + 1))
        days = first + day - 1
        return _shown(np.where(valid & (days < following), days * 86400 + self._time, np.nan))

    def _time_of_day(self) -> Floats:
        hour, half = self._number("hour"), self._part("half")
        is_twelve_hour = flags(pc.not_equal(half, ""))
        valid = hour <= np.where(is_twelve_hour, 12, 23)
        hour = np.where(is_twelve_hour, hour % 12 + 12 * flags(pc.equal(half, "pm")), hour)
        zone = self._number("zone_hour") * 60 + self._number("zone_minute")
        zone[flags(pc.equal(self._part("zone_sign"), "-"))] *= -1
        return np.where(
            valid, (hour * 60 + self._number("minute") - zone) * 60 + self._number("seconds"), np.nan
        )

    def _part(self, name: str) -> pa.Array:
        return pc.struct_field(self._found, name)

    def _mark_is(self, mark: str) -> Flags:
        return flags(pc.equal(self._part("mark"), mark))

    def _number(self, name: str) -> Floats:
        return floats(pc.utf8_lpad(self._part(name), 1, "0"))

    @staticmethod
    def _date_number(part: pa.Array) -> Floats:
        months = pa.array([*_MONTH_NUMBERS.values()], pa.float64())
        named = months.take(pc.index_in(part, pa.array([*_MONTH_NUMBERS], TEXT)))
        digits = pc.if_else(pc.ascii_is_decimal(part), part, None).cast(pa.float64())
        return floats(pc.coalesce(digits, named))
