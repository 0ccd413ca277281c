"""Text columns that were probably meant to be something else: refused if that is plain, else reported."""

import re
import unicodedata
from string import digits

import numpy as np
import pyarrow.compute as pc

from foldwise.domain.arrays import Flags
from foldwise.domain.errors import InvalidInput, quoted
from foldwise.domain.model import Finding
from foldwise.domain.table import Column, Table
from foldwise.ingest.dates import looks_like_dates
from foldwise.ingest.words import Words

# More distinct numbers than this are measurements; fewer may be a scale such as 1, 2, 3, 4+.
_MANY = 20
_FEW_WORDS = 5
_WORDS_COMPARED = 1000
_QUANTITY = r"^(\(\d[\d.,]*\)|\p{Sc} ?-?[\d.,]+|-?\d[\d.,]*(-|%| ?\p{Sc}| [\pL°%/²³]+|[a-z°]{1,3}))$"
_ODD_NUMBER = rf"{_QUANTITY}|^-?[\d.,]+$"
_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.\d+)?$"
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|总计|合計|總計)[:：]?", re.IGNORECASE)


def check_strays(words: Words, parsed: Flags, kind: str) -> list[Finding]:
    """`parsed` marks the words that are of the `kind` "numbers" or "dates"."""
    strays = words.filled & ~parsed
    if (n_parsed := words.count(parsed)) < 3:
        return []
    n_strays = words.count(strays)
    are_rare = n_strays <= max(1, n_parsed / 50)
    are_many = len(words.distinct(parsed)) > _MANY
    others = words.distinct(strays)
    are_numbers_too = not pc.match_substring_regex(others, _ODD_NUMBER).false_count
    mend = f"pass categorical={words.name} to keep it as text"
    if (are_rare and len(others) <= _MANY) or (are_many and (len(others) <= _FEW_WORDS or are_numbers_too)):
        raise words.fault(
            strays, f"among {n_parsed:,} {kind}; mend the cell, name that word in missing=, or {mend}"
        )
    if n_strays <= n_parsed / 5 and are_many:
        word, place = words.first(strays)
        message = (
            f"Column {quoted(words.name)} is mostly {kind}, but was read as categories because of "
            f"{n_strays:,} cells such as {quoted(word)} at {place}."
        )
        return [Finding(code="mixed_column", message=message)]
    return []


def text_findings(column: Column) -> list[Finding]:
    name, words = quoted(column.name), [str(word) for word in column.categories[:_WORDS_COMPARED]]
    if len(words) > 2 and not pc.match_substring_regex(words, _QUANTITY).false_count:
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
    if len(distinct) > 2 and not pc.match_substring_regex(distinct, _PLAIN_NUMBER).false_count:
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
    for column in table.columns:
        others, last = column.values[:-1], column.values[-1]
        if column.type == "numeric" and last != 0 and np.isclose(np.nansum(others), last, atol=0):
            place = first_column.place(table.n_rows - 1)
            raise InvalidInput(f"The row {quoted(word)} at {place} is the sum of the others; remove it.")
