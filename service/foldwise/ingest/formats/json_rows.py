"""Read JSON and JSON Lines, which hold one object for each row."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

from foldwise.domain.core.errors import InvalidInput, TooLarge, quoted, unknown
from foldwise.domain.core.limits import Limits
from foldwise.ingest.columns.text import NOT_TEXT
from foldwise.ingest.options import Reading, ReadOptions, UploadOptions
from foldwise.ingest.raw_table import TEXT, RawTable, cell_error, check_shape, no_rows, row_number

_SHAPE = 'send {"rows": [{"column": value}]}, a list of such rows, or one a line'
_SPACE = re.compile(r"\s*")
_KINDS = {str: "text", int: "a number", float: "a number", bool: "true or false"}


def read_json(text: str, options: ReadOptions, limits: Limits) -> RawTable:
    megabytes = len(text) / 2**20
    limits.check("max_json_mb", megabytes, f"The JSON has {megabytes:,.2f} MB", TooLarge)
    documents = list(_documents(text))
    starts = [start for start, _ in documents]
    rows = [document for _, document in documents]
    is_lines = len(rows) > 1 or _is_one_line(text, rows[0])
    title, rows = (None, rows) if is_lines else _unwrapped(rows[0])

    def locate(row: int) -> str:
        return f"line {len(text[: starts[row] + 1].splitlines())}" if is_lines else row_number(row)

    for row, record in enumerate(rows):
        if not isinstance(record, dict):
            raise InvalidInput(f"The JSON at {locate(row)} of rows is not an object; {_SHAPE}.")
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    if not names:
        raise InvalidInput(f"The JSON has no rows with any cells; {_SHAPE}.") if not is_lines else no_rows()
    check_shape(len(rows), len(names), limits)
    as_text = options.categorical if isinstance(options, UploadOptions) else None
    columns = [
        _column(
            name, [record.get(name) for record in rows], locate, may_mix=as_text is None or name in as_text
        )
        for name in names
    ]
    return RawTable(names, columns, locate, Reading(format="jsonl" if is_lines else "json"), title=title)


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    """Python's parser keeps long integers whole and lets NaN through, so that its column can be named."""
    decoder = json.JSONDecoder(object_pairs_hook=_object)
    position = 0
    try:
        while (space := _SPACE.match(text, position)) and space.end() < len(text):
            document, position = decoder.raw_decode(text, space.end())
            yield space.end(), document
    except json.JSONDecodeError as error:
        raise InvalidInput(
            f"The JSON is not valid at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from error
    except RecursionError as error:
        raise InvalidInput(f"The JSON is nested too deeply; {_SHAPE}.") from error
    except ValueError as error:
        raise InvalidInput("A number in rows has thousands of digits; send it as text.") from error


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidInput(f"The key {quoted(key)} is repeated in one JSON object.")
    return record


def _is_one_line(text: str, document: object) -> bool:
    """Whether the text is JSON Lines with a single row."""
    is_flat = isinstance(document, dict) and not any(
        isinstance(cell, list | dict) for cell in document.values()
    )
    return is_flat and text.find("\n") == len(text) - 1


def _unwrapped(document: Any) -> tuple[str | None, list[Any]]:
    if isinstance(document, list):
        return None, document
    if not isinstance(document.get("rows"), list):
        raise InvalidInput(f'The JSON has no list named "rows"; {_SHAPE}.')
    for field in document.keys() - {"name", "rows"}:
        raise unknown("field", field, ["name", "rows"])
    name = document.get("name")
    if name is not None and (not isinstance(name, str) or len(name) > 1000 or NOT_TEXT.search(name)):
        raise InvalidInput("name must be text of at most 1,000 characters, with no NUL or lone surrogate.")
    return name, document["rows"]


def _is_not_finite(cell: object) -> bool:
    return type(cell) is float and not math.isfinite(cell)


def _column(name: str, cells: Sequence[Any], locate: Callable[[int], str], *, may_mix: bool) -> pa.Array:
    def refusal(is_wrong: Callable[[Any], object], cause: str) -> InvalidInput:
        row = next(row for row, cell in enumerate(cells) if cell is not None and is_wrong(cell))
        return cell_error(name, cells[row], locate(row), cause)

    types = Counter(map(type, cells))
    del types[type(None)]
    if types.keys() - _KINDS.keys():
        raise refusal(
            lambda cell: type(cell) not in _KINDS, "which is not a number, text, true, false or null"
        )
    if float in types and any(map(_is_not_finite, cells)):
        raise refusal(_is_not_finite, "which is not a finite number; a missing cell is null")
    kinds = {_KINDS[kind] for kind in types}
    if len(kinds) > 1 and not may_mix:
        usual = _KINDS[types.most_common(1)[0][0]]
        cause = f"where other rows have {usual}; use null for a missing cell, or pass categorical={name}"
        raise refusal(lambda cell: _KINDS[type(cell)] != usual, cause)
    if str in types and NOT_TEXT.search("".join(cell for cell in cells if type(cell) is str)):
        raise refusal(lambda cell: NOT_TEXT.search(str(cell)), "which holds a NUL or a lone surrogate")
    if len(kinds) == 1:
        try:
            return pa.array(cells, TEXT if str in types else None)
        except (OverflowError, pa.ArrowInvalid):
            pass  # Integers too long for Arrow are kept as their digits.
    return pa.array([cell if cell is None or type(cell) is str else json.dumps(cell) for cell in cells], TEXT)
