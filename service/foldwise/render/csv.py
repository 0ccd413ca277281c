"""The one CSV writer. No cell that it writes is run as a formula by a spreadsheet."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.domain.core.figures import setting
from foldwise.domain.core.table import Column, plain_number
from foldwise.render.arrow import column_array, number_array

CsvColumn: TypeAlias = Column | NDArray[Any] | Sequence[object] | pa.Array

# Text that already starts with the guarding apostrophe gets another, so that a reader can always remove one.
_FORMULA = r"^(['\s]*[-=+@]|[\t\r])"
_NEGATIVE_NUMBER = r"^-(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
# Spreadsheets in other locales split at the other separators.
_NEEDS_QUOTES = r'[",;|\t\r\n]'
_TEXT = pa.large_string()


def write_csv(
    columns: Mapping[str, CsvColumn] | Iterable[tuple[str, CsvColumn]], with_header: bool = True
) -> bytes:
    """UTF-8. None and NaN are empty cells. Labels are fastest as a `Column`."""
    names, cells = zip(*(columns.items() if isinstance(columns, Mapping) else columns), strict=True)
    header = ",".join(_escaped(pa.array(names, _TEXT)).to_pylist())
    # A lone empty cell is quoted, or its row would be a blank line.
    empty = '""' if len(names) == 1 else ""
    ends = [""] * (len(names) - 1) + ["\n"]
    fields = [
        _fields(_array(column), end).fill_null(_text(empty + end))
        for column, end in zip(cells, ends, strict=True)
    ]
    lines = pc.binary_join_element_wise(*fields, _text(",")) if len(fields) > 1 else fields[0]
    size = pc.sum(pc.binary_length(lines), min_count=0).as_py()
    return b"".join([f"{header}\n".encode() if with_header else b"", memoryview(lines.buffers()[2])[:size]])


def probability_columns(classes: Sequence[object], probabilities: NDArray[Any]) -> dict[str, CsvColumn]:
    """Name a column for each class. `probabilities` is (rows, classes)."""
    by_class = zip(classes, probabilities.T.copy(), strict=True)
    return {f"probability_{setting(label)}": cells for label, cells in by_class}


def _array(cells: CsvColumn) -> pa.Array:
    if isinstance(cells, Column):
        return column_array(cells)
    if isinstance(cells, np.ndarray) and cells.dtype.kind != "O":
        return number_array(cells) if cells.dtype.kind == "f" else pa.array(cells)
    if isinstance(cells, pa.Array):
        return cells
    return pa.array(map(_spelled, cells), _TEXT)


def _spelled(cell: object) -> str | None:
    if cell is None or cell != cell:
        return None
    if isinstance(cell, str):
        return cell
    value = plain_number(cell) if isinstance(cell, float) else cell
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _fields(array: pa.Array, end: str) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        return _fields(array.dictionary, end).take(array.indices)
    text = array.cast(_TEXT)
    if pa.types.is_timestamp(array.type):
        text = pc.replace_substring_regex(text, r"( 00:00:00)?\.0+$", "")
    elif array.type in (pa.string(), _TEXT):
        text = _escaped(text)
    return pc.binary_join_element_wise(text, _text(""), _text(end)) if end else text


def _escaped(text: pa.Array) -> pa.Array:
    formulas = pc.match_substring_regex(text, _FORMULA)
    if formulas.true_count:
        formulas = pc.and_not(formulas, pc.match_substring_regex(text, _NEGATIVE_NUMBER))
        text = pc.if_else(formulas, pc.binary_join_element_wise(_text("'"), text, _text("")), text)
    needs_quotes = pc.match_substring_regex(text, _NEEDS_QUOTES)
    if needs_quotes.true_count:
        doubled, quote = pc.replace_substring(text, '"', '""'), _text('"')
        text = pc.if_else(needs_quotes, pc.binary_join_element_wise(quote, doubled, quote, _text("")), text)
    return text


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, _TEXT)
