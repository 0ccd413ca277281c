"""Text columns that were probably meant as another type. A clear case is refused, and others are reported."""

import unicodedata
from string import digits
from typing import Literal

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column
from foldwise.ingest.columns.date_spellings import looks_like_dates
from foldwise.ingest.columns.text import TextColumn, all_match

# More distinct numbers than this are measurements. Fewer may be a scale such as 1, 2, 3, 4+.
_MANY = 20
_MAX_PLACEHOLDERS = 5
_CATEGORIES_COMPARED = 1000
# A lone letter from a to f is more often part of a house or seat number than a unit.
_UNIT = r"-|%| ?\p{Sc}| [\pL°%/²³]+|[a-z°]{2,3}|[g-z°]"
_QUANTITY = rf"^(\(\d[\d.,]*\)|\p{{Sc}} ?-?[\d.,]+|-?\d[\d.,]*({_UNIT}))$"
_UNPARSED_NUMBER = rf"{_QUANTITY}|^[<>≤≥~]? ?-?([\d,]*\.|[\d.]*,)?\d+$"
_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.\d+)?$"


def check_strays(text: TextColumn, values: Floats, kind: Literal["numbers", "dates"]) -> list[Finding]:
    """Judge the stray cells, which are those that did not parse as that kind and so are NaN in `values`."""
    is_parsed = ~np.isnan(values)
    if (n_parsed := text.count_rows(is_parsed)) < 2:
        return []
    is_stray = text.filled & ~is_parsed
    n_strays = text.count_rows(is_stray)
    strays = text.distinct(is_stray)
    distinct = np.unique(values[is_parsed])
    are_measurements = len(distinct) > _MANY
    are_rare = n_parsed > 2 and n_strays <= max(1, n_parsed / 50) and len(strays) <= _MANY
    # Several words that outnumber the numbers are the column's own categories, like the cars Golf and 308.
    are_placeholders = len(strays) <= _MAX_PLACEHOLDERS and (n_strays <= n_parsed or len(strays) == 1)
    are_numbers_too = all_match(strays, _UNPARSED_NUMBER)
    # Tickets 3101 and "PC 175", or 2 and "3+" children, are labels. One such among many may be a typo.
    are_labels = (
        kind == "numbers"
        and not are_numbers_too
        and (distinct == np.rint(distinct)).all()
        and all_match(strays, r"\d")
        and (len(strays) > 1 or not are_measurements)
    )
    if not are_labels and (are_rare or (are_measurements and (are_placeholders or are_numbers_too))):
        raise text.error(
            is_stray,
            f"among {n_parsed:,} {kind}; correct the cell, name that word in missing=, "
            f"or pass categorical={text.name} to keep it as text",
        )
    if are_rare or (are_measurements and n_strays <= n_parsed / 5) or (are_placeholders and not are_labels):
        cell, location = text.first(is_stray)
        message = (
            f"Column {quoted(text.name)} has {n_parsed:,} {kind}, but was read as categories because of "
            f"{quoted(cell)} at {location}; if that word means missing, name it in missing=."
        )
        return [Finding(code="mixed_column", message=message)]
    return []


def category_findings(column: Column) -> list[Finding]:
    name = quoted(column.name)
    labels = [str(label) for label in column.categories[:_CATEGORIES_COMPARED]]
    # Arrow is slow to compile this pattern, so labels with no digit are ruled out first.
    if len(labels) > 2 and any(map(str.isdigit, labels[0])) and all_match(labels, _QUANTITY):
        message = (
            f"Column {name} was read as categories; for numbers, write {quoted(labels[0])} without a unit."
        )
        return [Finding(code="numbers_with_units", message=message)]
    seen: dict[str, str] = {}
    for label in labels if len(labels) < _CATEGORIES_COMPARED else ():
        other = seen.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if other != label:
            message = f"Column {name} has both {quoted(other)} and {quoted(label)}, which are two categories."
            return [Finding(code="similar_categories", message=message)]
    return []


def decimal_code_findings(text: TextColumn) -> list[Finding]:
    """008.45 makes a column codes, but one 05.3 among measurements may be only a way of writing."""
    is_padded = text.matches(r"^0\d+[.,]\d")
    if not is_padded.any():
        return []
    cell, location = text.first(is_padded)
    message = (
        f"Column {quoted(text.name)} was read as codes because of the leading zero in {quoted(cell)} "
        f"at {location}; pass numeric={text.name} if it holds numbers."
    )
    return [Finding(code="numbers_as_text", message=message)]


def declared_text_findings(text: TextColumn) -> list[Finding]:
    """JSON and Parquet declare what is text, but their writers often store numbers and dates that way."""
    name = quoted(text.name)
    distinct = text.distinct(text.filled) if text.may_start_with(digits).any() else []
    if len(distinct) > 2 and all_match(distinct, _PLAIN_NUMBER):
        message = f"Column {name} has numbers written as text; pass numeric={text.name} to use them as such."
        return [Finding(code="numbers_as_text", message=message)]
    if text.filled.any() and looks_like_dates(text):
        message = f"Column {name} was read as categories; for dates, write them as 2024-01-31."
        return [Finding(code="dates_as_text", message=message)]
    return []
