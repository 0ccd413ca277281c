"""Text columns that were probably meant to be something else: refused if that is plain, else reported."""

import re
import unicodedata

import numpy as np
import pyarrow.compute as pc

from foldwise.domain.arrays import Flags
from foldwise.domain.errors import quoted
from foldwise.domain.model import Finding
from foldwise.ingest.words import Words

# More distinct numbers than this are measurements; fewer may be a scale such as 1, 2, 3, 4+.
_MANY = 20
_FEW_WORDS = 5
_QUANTITY = r"^(\(\d[\d.,]*\)|\p{Sc} ?-?[\d.,]+|-?\d[\d.,]*(-|%| ?\p{Sc}| [\pL°%/²³]+|[a-z°]{1,3}))$"
_TOTAL = r"(?i)^((grand )?totals?|sum|summe|gesamt|合计|总计|合計|總計)[:：]?$"


def check_strays(words: Words, parsed: Flags, kind: str) -> list[Finding]:
    """`parsed` marks the words that are of the `kind` "numbers" or "dates"."""
    strays = words.filled & ~parsed
    n_parsed, n_strays = words.count(parsed), words.count(strays)
    if n_parsed < 3:
        return []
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


def text_findings(words: Words) -> list[Finding]:
    distinct = words.distinct(words.filled)
    name = quoted(words.name)
    if len(distinct) > 2 and not pc.match_substring_regex(distinct, _QUANTITY).false_count:
        example = quoted(distinct[0].as_py())
        message = f"Column {name} was read as categories; for numbers, write cells such as {example} plainly."
        return [Finding(code="numbers_with_units", message=message)]
    if len(distinct) <= 1000:
        seen: dict[str, str] = {}
        for word in distinct.to_pylist():
            other = seen.setdefault(unicodedata.normalize("NFKC", word).casefold().rstrip("."), word)
            if other != word:
                message = (
                    f"Column {name} has both {quoted(other)} and {quoted(word)}, which are two categories."
                )
                return [Finding(code="similar_categories", message=message)]
    return []


def total_row_findings(first_column: Words) -> list[Finding]:
    last = first_column.by_row(np.arange(len(first_column.text)))[-1]
    word = first_column.text[int(last)].as_py()
    if word is None or not re.match(_TOTAL, word):
        return []
    message = f"The last row starts with {quoted(word)} and was read as data; remove it if it is a sum."
    return [Finding(code="total_row", message=message)]
