"""Predict a large table a batch of rows at a time, and write the answer as the batches come.

A million rows by a thousand classes are 8 GB as numbers, so such an answer never exists whole.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from foldwise.domain.core.table import Column, Table
from foldwise.ingest.inputs import Inputs
from foldwise.usecases.models.prediction import PredictionResult

# Of the lists in an answer, only these do not have one entry for each row.
_NOT_BY_ROW = ("classes", "warnings")


def inputs_at(inputs: Inputs, rows: slice) -> Inputs:
    """Return the inputs of these rows. The findings are still those of all rows."""
    n_rows = len(range(inputs.table.n_rows)[rows])
    table = Table(tuple(_cells_at(column, rows) for column in inputs.table.columns), n_rows)
    return replace(inputs, table=table, kept={name: _cells_at(c, rows) for name, c in inputs.kept.items()})


def _cells_at(cells: Any, rows: slice) -> Any:
    return replace(cells, values=cells.values[rows]) if isinstance(cells, Column) else cells[rows]


def csv_pieces(batches: Iterable[PredictionResult], with_probabilities: bool) -> Iterator[bytes]:
    for number, batch in enumerate(batches):
        yield batch.as_csv(with_header=number == 0, with_probabilities=with_probabilities)


def json_pieces(batches: Iterator[PredictionResult], dumps: Callable[[Any], bytes]) -> Iterator[bytes]:
    """Write one JSON object. Its largest list is streamed, and the others are held as text until it ends."""
    first = next(batches).as_json()
    first_lists = _lists_as_text(first, dumps)
    largest = max((path for path in first_lists if len(path) == 1), key=lambda path: len(first_lists[path]))
    waiting: dict[tuple[str, ...], list[bytes]] = {path: [] for path in first_lists if path != largest}

    yield b"{%b:[" % dumps(largest[0])
    every = chain([first_lists], (_lists_as_text(batch.as_json(), dumps) for batch in batches))
    for number, lists in enumerate(every):
        separator = b"," if number else b""
        yield separator + lists[largest]
        for path, pieces in waiting.items():
            pieces.append(separator + lists[path])
    yield b"]"

    def members(fields: dict[str, Any], parent: tuple[str, ...]) -> Iterator[bytes]:
        for position, (name, value) in enumerate(fields.items()):
            path = (*parent, name)
            yield b"%b%b:" % (b"," if position else b"", dumps(name))
            if path in waiting:
                yield from (b"[", *waiting[path], b"]")
            elif isinstance(value, dict):
                yield from chain([b"{"], members(value, path), [b"}"])
            else:
                yield dumps(value)

    others = {name: value for name, value in first.items() if (name,) != largest}
    yield from chain([b","], members(others, ()), [b"}"])


def _lists_as_text(fields: dict[str, Any], dumps: Callable[[Any], bytes]) -> dict[tuple[str, ...], bytes]:
    """Each list that has an entry for each row, without its brackets, by its path in the answer."""
    lists: dict[tuple[str, ...], Any] = {
        (name,): value
        for name, value in fields.items()
        if isinstance(value, list | np.ndarray) and name not in _NOT_BY_ROW
    }
    lists |= {("kept", name): cells for name, cells in (fields["kept"] or {}).items()}
    return {path: dumps(value)[1:-1] for path, value in lists.items()}
