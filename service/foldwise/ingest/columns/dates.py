"""Parse dates. The order of day and month, and the century, are proved by the column or given."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.domain.core.arrays import Codes, Flags, Floats
from foldwise.domain.core.table import date_text
from foldwise.ingest.columns.date_spellings import DATE, MONTH_NUMBERS, rewritten
from foldwise.ingest.columns.text import TextColumn, flags, floats
from foldwise.ingest.options import DateOrder
from foldwise.ingest.raw_table import TEXT

_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# Python can show only the years 1 to 9999.
_EARLIEST = -62135596800
_LATEST = 253402300799
# POSIX reads two-digit years as 1969 to 2068.
_POSIX_CENTURY = 1969
# One reading of two-digit years wins if the years that it gives span this many fewer than the other's.
_CLEAR_MARGIN_YEARS = 20
_MAX_YEARS_AHEAD = 10


@dataclass(frozen=True, eq=False)
class ParsedDates:
    seconds: Floats
    """Each value of a text column in seconds since 1970. NaN stands where it is missing or no date."""
    order: DateOrder | None = None
    """The order of day, month and year, if the values depend on it."""


def parse_dates(
    text: TextColumn,
    order: DateOrder | None,
    century_start: int | None,
    default_order: DateOrder | None = None,
) -> ParsedDates:
    """`order` must hold for every value. `default_order` is used where the column proves no other."""
    if (seconds := _parse_iso(text.values)) is not None:
        return ParsedDates(seconds)
    parts = _DateParts(text.values)

    def read(start: int) -> ParsedDates:
        readings = {each: parts.seconds(each, start) for each in _ORDERS}
        if order is None:
            dates = _in_proved_order(text, readings, default_order)
            # A column of 2024/1/31 or 31 Jan 2024 says nothing of how its author would write 01/02/03.
            is_evident = parts.has_evident_order[~np.isnan(dates.seconds)].all()
            return ParsedDates(dates.seconds) if is_evident else dates
        # A leading year or a month's name leaves no doubt, and one file may hold several kinds of date.
        any_reading = np.fmax.reduce([*readings.values()])
        seconds = np.where(parts.has_evident_order, any_reading, readings[order])
        if (contrary := np.isnan(seconds) & ~np.isnan(any_reading)).any():
            raise text.error(contrary, f"which is no date with date_order={order}")
        return ParsedDates(seconds, order)

    dates = read(century_start or _POSIX_CENTURY)
    if century_start is None and _are_mostly_dates(text, dates.seconds):
        start = _infer_century(text, dates.seconds, parts.has_short_year & ~np.isnan(dates.seconds))
        return dates if start == _POSIX_CENTURY else read(start)
    return dates


def _are_mostly_dates(text: TextColumn, seconds: Floats) -> bool:
    return bool(np.count_nonzero(~np.isnan(seconds)) > np.count_nonzero(text.filled) / 2)


def _in_proved_order(
    text: TextColumn, readings: dict[DateOrder, Floats], default: DateOrder | None
) -> ParsedDates:
    best, *others = sorted(readings, key=lambda order: (np.isnan(readings[order]).sum(), order != default))
    seconds = readings[best]
    if best == default or not _are_mostly_dates(text, seconds):
        return ParsedDates(seconds, best)
    is_date = ~np.isnan(seconds)
    rivals = [other for other in others if not np.isnan(readings[other][is_date]).any()]
    for rival in rivals:
        if (differs := is_date & (readings[rival] != seconds)).any():
            at = int(differs.argmax())
            one, another = (
                f"{date_text(readings[each][at])} with date_order={each}" for each in (best, rival)
            )
            raise text.error(np.arange(len(differs)) == at, f"which is {one} and {another}; pass one of them")
    return ParsedDates(seconds, None if rivals else best)


def _infer_century(text: TextColumn, seconds: Floats, is_short: Flags) -> int:
    """Where two-digit years would lie in the future, prefer the century that keeps them close together."""
    this_year = date.today().year
    years = np.where(is_short, seconds, 0).astype("datetime64[s]").astype("datetime64[Y]").astype(int) + 1970
    is_future = is_short & (years > this_year)
    if not is_future.any():
        return _POSIX_CENTURY
    past_years = np.where(is_future, years - 100, years)
    saving = np.ptp(years[is_short]) - np.ptp(past_years[is_short])
    if saving >= _CLEAR_MARGIN_YEARS:
        return this_year - 99
    # Where every year lies ahead, as with due dates, both centuries give the same span.
    fits_future = saving <= -_CLEAR_MARGIN_YEARS or is_future[is_short].all()
    if fits_future and years.max() <= this_year + _MAX_YEARS_AHEAD:
        return _POSIX_CENTURY
    at = int(np.argmax(np.where(is_future, years, 0)))
    raise text.error(
        np.arange(len(years)) == at,
        f"which is in {years[at] - 100} with century_start={this_year - 99} and in {years[at]} with "
        f"century_start={_POSIX_CENTURY}; pass the earliest year that two digits can mean",
    )


def _parse_iso(values: pa.Array) -> Floats | None:
    for zone in (None, "UTC"):
        try:
            values[:50].cast(pa.timestamp("us", zone))
            return within_calendar(seconds_of(values.cast(pa.timestamp("us", zone))))
        except pa.ArrowInvalid:
            continue
    return None


def seconds_of(times: pa.Array) -> Floats:
    """Convert timestamps or durations to seconds, to the microsecond."""
    if times.type.unit == "ns" and pa.types.is_timestamp(times.type):
        times = times.cast(pa.timestamp("us"), safe=False)
    seconds: Floats = times.cast(pa.int64()).to_numpy(zero_copy_only=False) / _TICKS_A_SECOND[times.type.unit]
    return seconds


def within_calendar(seconds: Floats) -> Floats:
    """Make other years than 1 to 9999 NaN. Databases' 9999-12-31 23:59:59.999999 rounds up, and is kept."""
    return np.where((seconds >= _EARLIEST) & (seconds <= _LATEST + 1), np.minimum(seconds, _LATEST), np.nan)


class _DateParts:
    """The fields of each value, which can then be read in any order of day, month and year."""

    def __init__(self, values: pa.Array) -> None:
        # Taking a value apart costs ten times as much as finding that it was seen before.
        encoded = values.dictionary_encode(null_encoding="encode")
        self._index: Codes = encoded.indices.to_numpy()
        distinct = pc.utf8_lower(encoded.dictionary)
        self._fields = pc.extract_regex(distinct, DATE)
        if self._fields.null_count > distinct.null_count:
            is_other = pc.and_(self._fields.is_null(), distinct.is_valid())
            distinct = pc.replace_with_mask(distinct, is_other, rewritten(distinct.filter(is_other)))
            self._fields = pc.extract_regex(distinct, DATE)
        date_fields = [self._field(name) for name in ("first", "second", "third")]
        self._is_name = [flags(pc.ascii_is_alpha(field)) for field in date_fields]
        self._lengths = [pc.binary_length(field).fill_null(0).to_numpy() for field in date_fields]
        self._numbers = [self._number_or_month(field) for field in date_fields]
        self._time = self._time_of_day()
        self._has_name = self._is_name[0] | self._is_name[1]
        self.has_evident_order = (self._has_name | (self._lengths[0] == 4)).take(self._index)
        starts_with_year = (self._lengths[0] == 4) & ~self._is_name[0]
        self.has_short_year = (~starts_with_year & (self._lengths[2] != 4)).take(self._index)

    def seconds(self, order: DateOrder, century_start: int) -> Floats:
        y, m, d = map(order.index, "ymd")
        year, month, day = (self._numbers[position] for position in (y, m, d))
        # 1.2.10 is more often a version than a date, and 31-Jan-24 never starts with its year.
        is_no_version = self._mark_is("/") | ((self._lengths[d] == 2) & (self._lengths[m] == 2))
        is_short = (self._lengths[y] == 2) & np.where(self._has_name, order != "ymd", is_no_version)
        year = np.where(is_short, century_start + (year - century_start) % 100, year)
        valid = (is_short | (self._lengths[y] == 4)) & ~self._is_name[y]
        valid &= ~self._is_name[d] & (self._lengths[d] <= 2) & (day >= 1)
        valid &= self._is_name[m] | (self._lengths[m] <= 2)
        valid &= (month >= 1) & (month <= 12) & (self._has_name | ~self._mark_is(" "))
        months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
        first, following = (
            each.astype("datetime64[D]").astype(np.int64)
            for each in (months, months + np.timedelta64(1, "M"))
        )
        days = first + day - 1
        seconds = np.where(valid & (days < following), days * 86400 + self._time, np.nan)
        return within_calendar(seconds).take(self._index)

    def _time_of_day(self) -> Floats:
        hour = self._number("hour")
        half = self._field("half")
        is_twelve_hour = flags(pc.not_equal(half, ""))
        valid = hour <= np.where(is_twelve_hour, 12, 23)
        hour = np.where(is_twelve_hour, hour % 12 + 12 * flags(pc.equal(half, "pm")), hour)
        zone = self._number("zone_hour") * 60 + self._number("zone_minute")
        zone[flags(pc.equal(self._field("zone_sign"), "-"))] *= -1
        minutes = hour * 60 + self._number("minute") - zone
        return np.where(valid, minutes * 60 + self._number("seconds"), np.nan)

    def _field(self, name: str) -> pa.Array:
        return pc.struct_field(self._fields, name)

    def _mark_is(self, mark: str) -> Flags:
        return flags(pc.equal(self._field("mark"), mark))

    def _number(self, name: str) -> Floats:
        return floats(pc.utf8_lpad(self._field(name), 1, "0"))

    @staticmethod
    def _number_or_month(field: pa.Array) -> Floats:
        months = pa.array([*MONTH_NUMBERS.values()], pa.float64())
        named = months.take(pc.index_in(field, pa.array([*MONTH_NUMBERS], TEXT)))
        digits = pc.if_else(pc.ascii_is_decimal(field), field, None).cast(pa.float64())
        return floats(pc.coalesce(digits, named))
