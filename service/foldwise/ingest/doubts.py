"""Text columns that were probably meant to be something else: refused if that is plain, else reported."""

import re
import unicodedata
from string import digits
from typing import Literal

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column, Table
from foldwise.ingest.dates import looks_like_dates
from foldwise.ingest.words import Words, all_match

# More distinct numbers than this are measurements; fewer may be a scale such as 1, 2, 3, 4+.
_MANY = 20
_FEW_WORDS = 5
_WORDS_COMPARED = 1000
# A lone letter from a to f is more often part of a house or seat number than a unit.
_UNIT = r"-|%| ?\p{Sc}| [\pL°%/²³]+|[a-z°]{2,3}|[g-z°]"
_QUANTITY = rf"^(\(\d[\d.,]*\)|\p{{Sc}} ?-?[\d.,]+|-?\d[\d.,]*({_UNIT}))$"
_ODD_NUMBER = rf"{_QUANTITY}|^[<>≤≥~]? ?-?([\d,]*\.|[\d.]*,)?\d+$"
_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.\d+)?$"
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|总计|合計|總計)[:：]?", re.IGNORECASE)


def check_strays(words: Words, values: Floats, kind: Literal["numbers", "dates"]) -> list[Finding]:
    """`values` is NaN where a word is not of that kind."""
    parsed = ~np.isnan(values)
    if (n_parsed := words.count(parsed)) < 2:
        return []
    strays = words.filled & ~parsed
    n_strays, others, distinct = words.count(strays), words.distinct(strays), np.unique(values[parsed])
    are_many = len(distinct) > _MANY
    are_rare = n_parsed > 2 and n_strays <= max(1, n_parsed / 50) and len(others) <= _MANY
    # Several words that outnumber the numbers are the column's own categories, as "Golf" is beside 308.
    are_placeholders = len(others) <= _FEW_WORDS and (n_strays <= n_parsed or len(others) == 1)
    are_numbers_too = all_match(others, _ODD_NUMBER)
    # Tickets 3101 and "PC 175", or 2 and "3+" children. A lone such word among many numbers may be a slip.
    are_labels = (
        kind == "numbers"
        and not are_numbers_too
        and (distinct == np.rint(distinct)).all()
        and all_match(others, r"\d")
        and (len(others) > 1 or not are_many)
    )
    if not are_labels and (are_rare or (are_many and (are_placeholders or are_numbers_too))):
        mend = (
            f"mend the cell, name that word in missing=, or pass categorical={words.name} to keep it as text"
        )
        raise words.fault(strays, f"among {n_parsed:,} {kind}; {mend}")
    if are_rare or (are_many and n_strays <= n_parsed / 5) or (are_placeholders and not are_labels):
        word, place = words.first(strays)
        message = (
            f"Column {quoted(words.name)} has {n_parsed:,} {kind}, but was read as categories because of "
            f"{quoted(word)} at {place}; if that word means missing, name it in missing=."
        )
        return [Finding(code="mixed_column", message=message)]
    return []


def text_findings(column: Column) -> list[Finding]:
    name, words = quoted(column.name), [str(word) for word in column.categories[:_WORDS_COMPARED]]
    if len(words) > 2 and all_match(words, _QUANTITY):
        message = f"Column {name} was read as categories; for numbers, write {quoted(words[0])} plainly."
        return [Finding(code="numbers_with_units", message=message)]
    seen: dict[str, str] = {}
    for word in words if len(words) < _WORDS_COMPARED else ():
        other = seen.setdefault(unicodedata.normalize("NFKC", word).casefold().rstrip("."), word)
        if other != word:
            message = f"Column {name} has both {quoted(other)} and {quoted(word)}, which are two categories."
            return [Finding(code="similar_categories", message=message)]
    return []


def declared_text_findings(words: Words) -> list[Finding]:
    """JSON and Parquet say what is text, but their writers often have not."""
    name = quoted(words.name)
    distinct = words.distinct(words.filled) if words.may_start_with(digits).any() else []
    if len(distinct) > 2 and all_match(distinct, _PLAIN_NUMBER):
        message = f"Column {name} has numbers written as text; pass numeric={words.name} to use them as such."
        return [Finding(code="numbers_as_text", message=message)]
    if len(distinct) and looks_like_dates(distinct):
        message = f"Column {name} was read as categories; for dates, write them as 2024-01-31."
        return [Finding(code="dates_as_text", message=message)]
    return []


@np.errstate(over="ignore")
def refuse_total_row(first_column: Words, table: Table) -> None:
    """A last row that is called a total, and is one."""
    word = first_column.at(-1)
    if table.n_rows < 3 or word is None or not _TOTAL.fullmatch(word):
        return
    if first_column.count(first_column.among([word])) > 1:
        return
    for column in table.columns:
        others, last = column.values[:-1], column.values[-1]
        if column.type == "numeric" and last != 0 and np.isclose(np.nansum(others), last, atol=0):
            place = first_column.place(table.n_rows - 1)
            raise InvalidInput(
                f"The row {quoted(word)} at {place} is the sum of the others; remove it, "
                f"or pass categorical={first_column.name} to keep it."
            )
