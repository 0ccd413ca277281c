"""A column of text, tidied, with each distinct word held once so that it is examined once."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Flags, Floats
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.table import Column
from foldwise.ingest.grid import TEXT, cell_fault


def _in_any_case(*words: str) -> frozenset[str]:
    return frozenset(
        "".join(letters) for word in words for letters in product(*({c, c.lower()} for c in word))
    )


MISSING_WORDS = _in_any_case("?", "N/A", "#N/A", "NAN", "NULL")
# Also Namibia, North America and sodium.
MISSING_AMONG_NUMBERS = _in_any_case("NA")
TRUE_WORDS, FALSE_WORDS = _in_any_case("TRUE"), _in_any_case("FALSE")
NOT_TEXT = re.compile("[\0\ud800-\udfff]")
# The apostrophe that stops a spreadsheet from running a cell, as our own exports write it.
FORMULA_GUARD = r"^'(['\s]*[-=+@])"
PROBE_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Words:
    name: str
    text: pa.Array
    """Null is missing. A word may be here twice, if it was written in two ways."""
    index: Codes | None
    """Each row's position in `text`. None: `text` has one entry a row."""
    place: Callable[[int], str]
    is_ordered: bool = False
    """Whether `text` runs from the lowest category to the highest."""

    @cached_property
    def filled(self) -> Flags:
        return flags(self.text.is_valid()) if self.text.null_count else np.ones(len(self.text), np.bool_)

    def by_row(self, by_word: NDArray[Any]) -> NDArray[Any]:
        return by_word if self.index is None else by_word.take(self.index)

    def cells(self) -> pa.Array:
        return self.text if self.index is None else self.text.take(self.index)

    def count(self, chosen: Flags) -> int:
        return int(np.count_nonzero(self.by_row(chosen))) if chosen.any() else 0

    def distinct(self, chosen: Flags) -> pa.Array:
        return self.text.filter(chosen).unique()

    def may_start_with(self, letters: Iterable[str]) -> Flags:
        """Judged by the first byte: a look that spares most columns a slower one."""
        initials = [byte for letter in letters if (byte := letter.encode()[0]) in self._span]
        if not initials:
            return np.zeros(len(self.text), np.bool_)
        is_initial = bytearray(256)
        for byte in initials:
            is_initial[byte] = True
        return np.frombuffer(self._first_bytes.translate(is_initial), np.bool_) & self.filled

    def may_hold(self, letter: str) -> bool:
        return ord(letter) in self._span and bool((self._bytes == ord(letter)).any())

    def is_within(self, first: str, last: str) -> bool:
        return ord(first) <= self._span[0] and self._span[-1] <= ord(last)

    @cached_property
    def _offsets(self) -> NDArray[np.int64]:
        return np.frombuffer(self.text.buffers()[1], np.int64, len(self.text) + 1, self.text.offset * 8)

    @cached_property
    def _bytes(self) -> NDArray[np.uint8]:
        size = int(self._offsets[-1])
        return np.frombuffer(self.text.buffers()[2], np.uint8, size) if size else np.zeros(1, np.uint8)

    @cached_property
    def _span(self) -> range:
        """From the lowest byte to the highest. For a column of numbers it rules out every word."""
        return range(int(self._bytes.min()), int(self._bytes.max()) + 1)

    @cached_property
    def _first_bytes(self) -> bytes:
        return self._bytes.take(self._offsets[:-1], mode="clip").tobytes()

    def among(self, words: Collection[str]) -> Flags:
        found = self.may_start_with({word[0] for word in words if word})
        if found.any():
            found[found] = flags(pc.is_in(self.text.filter(found), pa.array(words, TEXT)))
        if "" in words:
            found |= (self._offsets[1:] == self._offsets[:-1]) & self.filled
        return found

    def matching(self, pattern: str) -> Flags:
        return flags(pc.match_substring_regex(self.text, pattern))

    def without(self, missing: Collection[str]) -> tuple["Words", list[str]]:
        """These words as missing cells, and which of them occur."""
        found = self.among(missing)
        if not found.any():
            return self, []
        return replace(self, text=pc.if_else(found, None, self.text)), self.distinct(found).to_pylist()

    def first(self, chosen: Flags) -> tuple[str | None, str]:
        """The first chosen cell, and its place."""
        row = int(self.by_row(chosen).argmax())
        return self.at(row), self.place(row)

    def at(self, row: int) -> str | None:
        word: str | None = self.text[row if self.index is None else int(self.index[row])].as_py()
        return word

    def fault(self, chosen: Flags, cause: str) -> InvalidInput:
        return cell_fault(self.name, *self.first(chosen), cause)

    def as_categories(self) -> Column:
        if self.index is None and len(self.text) > PROBE_ROWS and _has_repeats(self.text):
            return words_of(self.name, self.text.dictionary_encode(), self.place).as_categories()
        known = self.text.drop_null()
        order = _sorted_order(known)
        ordered = known.take(order)
        is_new = np.ones(len(ordered), np.bool_)
        is_new[1:] = flags(pc.not_equal(ordered[1:], ordered[:-1]))
        ranks = np.full(len(self.text), np.nan)
        ranks[np.flatnonzero(self.filled).take(order)] = is_new.cumsum() - 1
        distinct = ordered if is_new.all() else ordered.filter(is_new)
        ordinal = tuple(known.unique().to_pylist()) if self.is_ordered else ()
        return Column(self.name, "categorical", self.by_row(ranks), tuple(distinct.to_pylist()), ordinal)


def _has_repeats(text: pa.Array) -> bool:
    """By a sample. Hashing words that all differ costs more than sorting them, and spares nothing."""
    rows = np.random.default_rng(0).choice(len(text), min(len(text), 5 * PROBE_ROWS), replace=False)
    sample = text.take(rows).drop_null()
    return len(sample.unique()) < len(sample)


def _sorted_order(text: pa.Array) -> NDArray[np.intp]:
    """By code point, which is the order of UTF-8's bytes."""
    order, tied = np.arange(len(text)), np.ones(len(text), np.bool_)
    if len(text) > PROBE_ROWS:
        # Their first telling bytes put most ids in order, much faster than Arrow compares them whole.
        first, last = (end.encode() for end in pc.min_max(text).as_py().values())
        shared = next(at for at in count() if at == len(first) or first[at] != last[at])
        padded = pc.ascii_rpad(text, shared + 8, "\0").cast(pa.large_binary())
        sliced = pc.binary_slice(padded, shared, shared + 8)
        heads = np.frombuffer(sliced.buffers()[2], ">u8", len(text)).astype(np.uint64)
        order = np.argsort(heads)
        same = np.diff(heads.take(order)) == 0
        tied = np.append(same, False) | np.append(False, same)
    unsettled = order[tied]
    order[tied] = unsettled[pc.sort_indices(text.take(unsettled)).to_numpy()]
    return order


def words_of(name: str, cells: pa.Array | pa.ChunkedArray, place: Callable[[int], str]) -> Words:
    cells = pa.chunked_array([cells]) if isinstance(cells, pa.Array) else cells
    if cells.type == TEXT:
        probe = cells[:PROBE_ROWS]
        if len(probe.unique()) > len(probe) / 2:
            return Words(name, cells.combine_chunks(), None, place)
        cells = cells.dictionary_encode()
    array = cells.combine_chunks()
    index = array.indices.fill_null(len(array.dictionary)).to_numpy()
    return Words(
        name, pa.concat_arrays([array.dictionary, pa.nulls(1, TEXT)]), index, place, array.type.ordered
    )


def trimmed(words: Words) -> Words:
    if words.is_within("!", "~"):
        return words
    return replace(words, text=pc.utf8_trim_whitespace(words.text))


def unguarded(words: Words) -> Words:
    if not words.may_start_with("'").any():
        return words
    return replace(words, text=pc.replace_substring_regex(words.text, FORMULA_GUARD, r"\1"))


def tidied(words: Words) -> Words:
    """One spelling of what looks the same."""
    if words.is_within(" ", "~"):
        return words
    untidy = words.matching(r"[^ -~]")
    tidy = pa.array(map(tidy_word, words.text.filter(untidy).to_pylist()), TEXT)
    return replace(words, text=pc.replace_with_mask(words.text, untidy, tidy))


def tidy_word(word: str) -> str:
    plain = word.strip().replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", plain)


def all_match(text: pa.Array | list[str], pattern: str) -> bool:
    return not pc.match_substring_regex(text, pattern).false_count


def floats(array: pa.Array) -> Floats:
    """Null is NaN. It is writable, which Numba needs, and yet not copied as `to_numpy` would have it."""
    numbers = array.cast(pa.float64())
    numbers = numbers.fill_null(np.nan) if numbers.null_count else numbers
    values = np.frombuffer(numbers.buffers()[1], np.float64, len(numbers), numbers.offset * 8)
    return np.require(values, requirements="W")


def flags(array: pa.Array) -> Flags:
    chosen: Flags = (array.fill_null(False) if array.null_count else array).to_numpy(zero_copy_only=False)
    return chosen
