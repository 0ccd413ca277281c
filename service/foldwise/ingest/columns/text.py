"""A column of text. Where cells repeat it is dictionary-encoded, so that each value is examined once."""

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
from foldwise.ingest.raw_table import TEXT, cell_error


def _in_any_case(*words: str) -> frozenset[str]:
    return frozenset(
        "".join(letters) for word in words for letters in product(*({c, c.lower()} for c in word))
    )


MISSING_WORDS = _in_any_case("?", "N/A", "#N/A", "NAN", "NULL")
# NA is kept apart, because among text it can also mean Namibia, North America or sodium.
NA_WORDS = _in_any_case("NA")
TRUE_WORDS = _in_any_case("TRUE")
FALSE_WORDS = _in_any_case("FALSE")
NOT_TEXT = re.compile("[\0\ud800-\udfff]")
# Our own exports put an apostrophe before a cell that a spreadsheet would run as a formula.
FORMULA_GUARD = r"^'(['\s]*[-=+@])"
# A slow step is first tried on this many rows, to see whether it is worth taking.
PROBE_ROWS = 2000


@dataclass(frozen=True, eq=False)
class TextColumn:
    """A mask that these methods take or return has an entry for each of `values`, not for each row."""

    name: str
    values: pa.Array
    """Null is missing. A value may occur twice, if it was written in two ways before it was trimmed."""
    index: Codes | None
    """Each row's position in `values`, or None if `values` has one entry for each row."""
    locate: Callable[[int], str]
    is_ordered: bool = False
    """Whether `values` runs from the lowest category to the highest."""

    @cached_property
    def filled(self) -> Flags:
        values = self.values
        return flags(values.is_valid()) if values.null_count else np.ones(len(values), np.bool_)

    def by_row(self, by_value: NDArray[Any]) -> NDArray[Any]:
        return by_value if self.index is None else by_value.take(self.index)

    def cells(self) -> pa.Array:
        return self.values if self.index is None else self.values.take(self.index)

    def count_rows(self, mask: Flags) -> int:
        return int(np.count_nonzero(self.by_row(mask))) if mask.any() else 0

    def distinct(self, mask: Flags) -> pa.Array:
        return self.values.filter(mask).unique()

    def may_start_with(self, letters: Iterable[str]) -> Flags:
        """Compare only the first byte. This quick test spares most columns a slower, exact one."""
        initials = [byte for letter in letters if (byte := letter.encode()[0]) in self._byte_range]
        if not initials:
            return np.zeros(len(self.values), np.bool_)
        is_initial = bytearray(256)
        for byte in initials:
            is_initial[byte] = True
        return np.frombuffer(self._first_bytes.translate(is_initial), np.bool_) & self.filled

    def may_hold(self, letter: str) -> bool:
        """Search the column's bytes, which still include those of values that were made missing."""
        return ord(letter) in self._byte_range and bool((self._bytes == ord(letter)).any())

    def may_hold_digits(self) -> bool:
        return self._byte_range[0] <= ord("9") and bool((self._bytes - ord("0") < 10).any())

    def is_within(self, first: str, last: str) -> bool:
        """Whether every byte lies between these two ASCII characters."""
        return ord(first) <= self._byte_range[0] and self._byte_range[-1] <= ord(last)

    @cached_property
    def _offsets(self) -> NDArray[np.int64]:
        values = self.values
        return np.frombuffer(values.buffers()[1], np.int64, len(values) + 1, values.offset * 8)

    @cached_property
    def _bytes(self) -> NDArray[np.uint8]:
        size = int(self._offsets[-1])
        return np.frombuffer(self.values.buffers()[2], np.uint8, size) if size else np.zeros(1, np.uint8)

    @cached_property
    def _byte_range(self) -> range:
        """For a column of numbers, the range from its lowest byte to its highest rules out every word."""
        return range(int(self._bytes.min()), int(self._bytes.max()) + 1)

    @cached_property
    def _first_bytes(self) -> bytes:
        return self._bytes.take(self._offsets[:-1], mode="clip").tobytes()

    def is_in(self, words: Collection[str]) -> Flags:
        found = self.may_start_with({word[0] for word in words if word})
        if found.any():
            found[found] = flags(pc.is_in(self.values.filter(found), pa.array(words, TEXT)))
        if "" in words:
            found |= (self._offsets[1:] == self._offsets[:-1]) & self.filled
        return found

    def matches(self, pattern: str) -> Flags:
        return flags(pc.match_substring_regex(self.values, pattern))

    def without(self, words: Collection[str]) -> tuple["TextColumn", list[str]]:
        """Return the column with these words made missing, and those of them that occurred."""
        found = self.is_in(words)
        if not found.any():
            return self, []
        return replace(self, values=pc.if_else(found, None, self.values)), self.distinct(found).to_pylist()

    def first(self, mask: Flags) -> tuple[str | None, str]:
        """Return the first cell that the mask selects, and its location in the file."""
        row = int(self.by_row(mask).argmax())
        return self.at(row), self.locate(row)

    def at(self, row: int) -> str | None:
        cell: str | None = self.values[row if self.index is None else int(self.index[row])].as_py()
        return cell

    def error(self, mask: Flags, cause: str) -> InvalidInput:
        return cell_error(self.name, *self.first(mask), cause)

    def as_categories(self) -> Column:
        if self.index is None and len(self.values) > PROBE_ROWS and _has_repeats(self.values):
            return text_column(self.name, self.values.dictionary_encode(), self.locate).as_categories()
        known = self.values.drop_null()
        order = _argsort(known)
        ordered = known.take(order)
        is_new = np.ones(len(ordered), np.bool_)
        is_new[1:] = flags(pc.not_equal(ordered[1:], ordered[:-1]))
        codes = np.full(len(self.values), np.nan)
        codes[np.flatnonzero(self.filled).take(order)] = is_new.cumsum() - 1
        distinct = ordered if is_new.all() else ordered.filter(is_new)
        ordinal = tuple(known.unique().to_pylist()) if self.is_ordered else ()
        return Column(self.name, "categorical", self.by_row(codes), tuple(distinct.to_pylist()), ordinal)


def _has_repeats(values: pa.Array) -> bool:
    """Judge by a sample, because hashing values that all differ costs more than sorting them."""
    rows = np.random.default_rng(0).choice(len(values), min(len(values), 5 * PROBE_ROWS), replace=False)
    sample = values.take(rows).drop_null()
    return len(sample.unique()) < len(sample)


def _argsort(values: pa.Array) -> NDArray[np.intp]:
    """Sort by code point, which is also the order of the UTF-8 bytes."""
    order = np.arange(len(values))
    is_tied = np.ones(len(values), np.bool_)
    if len(values) > PROBE_ROWS:
        keys = _sort_keys(values)
        order = np.argsort(keys)
        same = np.diff(keys.take(order)) == 0
        is_tied = np.append(same, False) | np.append(False, same)
    tied = order[is_tied]
    order[is_tied] = tied[pc.sort_indices(values.take(tied)).to_numpy()]
    return order


def _sort_keys(values: pa.Array) -> NDArray[np.uint64]:
    """The eight bytes after the common prefix order most ids, and sort much faster as one integer."""
    first, last = (end.encode() for end in pc.min_max(values).as_py().values())
    n_common = next(at for at in count() if at == len(first) or first[at] != last[at])
    padded = pc.ascii_rpad(values, n_common + 8, "\0").cast(pa.large_binary())
    sliced = pc.binary_slice(padded, n_common, n_common + 8)
    return np.frombuffer(sliced.buffers()[2], ">u8", len(values)).astype(np.uint64)


def text_column(name: str, cells: pa.Array | pa.ChunkedArray, locate: Callable[[int], str]) -> TextColumn:
    cells = pa.chunked_array([cells]) if isinstance(cells, pa.Array) else cells
    if not pa.types.is_dictionary(cells.type):
        probe = cells[:PROBE_ROWS]
        if len(probe.unique()) > len(probe) / 2:
            return TextColumn(name, cells.cast(TEXT).combine_chunks(), None, locate)
        cells = cells.cast(TEXT).dictionary_encode()
    array = cells.combine_chunks()
    index = array.indices.fill_null(len(array.dictionary)).to_numpy()
    values = pa.concat_arrays([array.dictionary, pa.nulls(1, TEXT)])
    return TextColumn(name, values, index, locate, array.type.ordered)


def trimmed(text: TextColumn) -> TextColumn:
    if text.is_within("!", "~"):
        return text
    return replace(text, values=pc.utf8_trim_whitespace(text.values))


def without_formula_guards(text: TextColumn) -> TextColumn:
    if not text.may_start_with("'").any():
        return text
    return replace(text, values=pc.replace_substring_regex(text.values, FORMULA_GUARD, r"\1"))


def normalised(text: TextColumn) -> TextColumn:
    """Give one spelling to values that look the same."""
    if text.is_within(" ", "~"):
        return text
    is_unusual = text.matches(r"[^ -~]")
    replacements = pa.array(map(normalise, text.values.filter(is_unusual).to_pylist()), TEXT)
    return replace(text, values=pc.replace_with_mask(text.values, is_unusual, replacements))


def normalise(value: str) -> str:
    plain = value.strip().replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", plain)


def all_match(values: pa.Array | list[str], pattern: str) -> bool:
    return not pc.match_substring_regex(values, pattern).false_count


def floats(array: pa.Array) -> Floats:
    """Null becomes NaN. The result is writable, as Numba needs, without the copy that `to_numpy` makes."""
    numbers = array.cast(pa.float64())
    numbers = numbers.fill_null(np.nan) if numbers.null_count else numbers
    values = np.frombuffer(numbers.buffers()[1], np.float64, len(numbers), numbers.offset * 8)
    return np.require(values, requirements="W")


def flags(array: pa.Array) -> Flags:
    mask: Flags = (array.fill_null(False) if array.null_count else array).to_numpy(zero_copy_only=False)
    return mask
