"""Text columns that were probably meant to be something else: refused if that is plain, else reported."""

import re
import unicodedata

import pyarrow.compute as pc

from foldwise.domain.arrays import Flags
from foldwise.domain.errors import quoted
from foldwise.domain.model import Finding
from foldwise.domain.table import Column
from foldwise.ingest.words import Words

# More distinct numbers than this are measurements; fewer may be a scale such as 1, 2, 3, 4+.
_MANY = 20
_FEW_WORDS = 5
_WORDS_COMPARED = 1000
_QUANTITY = r"^(\(\d[\d.,]*\)|\p{Sc} ?-?[\d.,]+|-?\d[\d.,]*(-|%| ?\p{Sc}| [\pL°%/²³]+|[a-z°]{1,3}))$"
_TOTAL = r"(?i)^((grand )?totals?|sum|summe|gesamt|合计|总计|合計|總計)[:：]?$"


def check_strays(words: Words, parsed: Flags, kind: str) -> list[Finding]:
    """`parsed` marks the words that are of the `kind` "numbers" or "dates"."""
    strays = words.filled & ~parsed
    if (n_parsed := words.count(parsed)) < 3:
        return []
    n_strays = words.count(strays)
    are_rare = n_strays <= max(1, n_parsed / 50)
    are_many = len(words.distinct(parsed)) > _MANY
    n_words = len(words.distinct(strays))
    mend = f"pass categorical={words.name} to keep it as text"
    if (are_rare and n_words <= _MANY) or (are_many and n_words <= _FEW_WORDS):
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


def total_row_findings(first_column: Words) -> list[Finding]:
    word = first_column.at(-1)
    if word is None or not re.match(_TOTAL, word):
        return []
    message = f"The last row starts with {quoted(word)} and was read as data; remove it if it is a sum."
    return [Finding(code="total_row", message=message)]
