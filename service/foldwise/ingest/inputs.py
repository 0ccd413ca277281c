"""Rows to predict, typed by a model's own columns instead of by what they hold."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding, Label
from foldwise.domain.core.table import Column, ColumnType, Table
from foldwise.ingest.columns import Draft, decimal_findings, evidence_of
from foldwise.ingest.feature import Feature, Unseen
from foldwise.ingest.formats import read_grid
from foldwise.ingest.grid import Grid, listed, no_rows
from foldwise.ingest.layout import (
    Cells,
    cells_at,
    column_names,
    each_column,
    is_unnamed,
    less_empty_rows,
    refuse_repeats,
    rows_with_cells,
)
from foldwise.ingest.options import ReadOptions
from foldwise.ingest.words import Words, tidied


@dataclass(frozen=True, eq=False)
class Inputs:
    table: Table
    """A column for each feature, with the feature's own categories. A category that it lacks is missing."""
    kept: Mapping[str, Any]
    """The columns to carry along, in a form that the CSV writer takes."""
    findings: Sequence[Finding]


class Expected(Protocol):
    """A table's column or a tree's feature."""

    @property
    def name(self) -> str: ...
    @property
    def type(self) -> ColumnType: ...
    @property
    def categories(self) -> tuple[Label, ...]: ...


class InputReader:
    """Build it once for a model. A feature that is absent is all missing, unless it is `required`."""

    def __init__(self, features: Sequence[Expected], required: Collection[str]) -> None:
        self._features = [Feature(column.name, column.type, column.categories) for column in features]
        self._required = [column.name for column in features if column.name in required]

    def from_rows(self, rows: Sequence[Mapping[str, Any]], keep: Sequence[str] = ()) -> Inputs:
        """Plain Python, because most calls bring one row."""
        if not rows:
            raise InvalidInput("rows is empty.")
        self._check_present(rows[0] if len(rows) == 1 else set().union(*rows), keep)
        unseen: Unseen = {}
        values = np.array([feature.of_json(rows, unseen) for feature in self._features], dtype=np.float64)
        kept = {name: [row.get(name) for row in rows] for name in keep}
        return self._inputs(values, len(rows), kept, unseen)

    def from_table(self, table: Table, keep: Sequence[str] = ()) -> Inputs:
        self._check_present(table.by_name, keep)
        return self._from_cells(table.by_name, table.n_rows, keep, ReadOptions(), None)

    def from_file(
        self, data: bytes, options: ReadOptions, limits: Limits, keep: Sequence[str] = ()
    ) -> Inputs:
        numeric = {feature.name for feature in self._features if feature.type == "numeric"}
        grid = read_grid(data, options, limits, numeric.difference(keep))
        names = column_names(grid)
        self._check_present(names, keep)
        features = {feature.name for feature in self._features}
        used = [at for at, name in enumerate(names) if name in features or name in keep]
        refuse_repeats([names[at] for at in used], grid)
        n_rows = len(grid.columns[0])
        columns = each_column(lambda at: cells_at(grid, at, names[at]), used, n_rows)

        # Beside other columns, such as an id, an empty row is padding. Without any, it is a row to predict.
        others = [
            at for at, name in enumerate(names) if name not in features and not is_unnamed(grid.names[at])
        ]
        if others and not grid.declares_types and not (columns and rows_with_cells(columns).all()):
            kept = rows_with_cells([*columns, *(cells_at(grid, at, names[at]) for at in others)])
            columns, dropped = less_empty_rows(columns, kept, grid)
            grid, n_rows = replace(grid, findings=[*grid.findings, *dropped]), int(kept.sum())
        if not n_rows:
            raise no_rows()
        return self._from_cells({cells.name: cells for cells in columns}, n_rows, keep, options, grid)

    def _check_present(self, names: Collection[str], keep: Sequence[str]) -> None:
        for name in (*self._required, *keep):
            if name not in names:
                if name in keep:
                    raise unknown("column", name, names)
                alike = [other for other in names if _squeezed(other) == _squeezed(name)]
                mend = f"; rename {quoted(alike[0])} if that is it" if alike else ""
                raise InvalidInput(f"The model needs the column {quoted(name)}, which is absent{mend}.")

    def _from_cells(
        self,
        columns: Mapping[str, Cells],
        n_rows: int,
        keep: Sequence[str],
        options: ReadOptions,
        grid: Grid | None,
    ) -> Inputs:
        given = [feature for feature in self._features if feature.name in columns]
        drafts = each_column(lambda feature: feature.draft(columns[feature.name], options), given, n_rows)
        parsed = [draft for draft in drafts if isinstance(draft, Draft)]
        evidence = evidence_of(parsed, grid.reading.separator if grid else None)
        unseen: Unseen = {}
        typed = each_column(
            lambda at: given[at].of_cells(drafts[at], evidence, options, unseen), range(len(given)), n_rows
        )
        by_name = {feature.name: values for feature, values in zip(given, typed, strict=True)}
        values = [by_name[f.name] if f.name in by_name else np.full(n_rows, np.nan) for f in self._features]
        kept = {name: _as_written(columns[name]) for name in keep}
        findings = [*(grid.findings if grid else ()), *decimal_findings(parsed, evidence)]
        return self._inputs(values, n_rows, kept, unseen, findings)

    def _inputs(
        self,
        values: Iterable[Floats],
        n_rows: int,
        kept: Mapping[str, Any],
        unseen: Unseen,
        findings: Sequence[Finding] = (),
    ) -> Inputs:
        columns = tuple(
            Column(f.name, f.type, v, f.categories) for f, v in zip(self._features, values, strict=True)
        )
        if unseen:
            findings = [
                *findings,
                *(_unseen_finding(f.name, unseen[f.name]) for f in self._features if f.name in unseen),
            ]
        return Inputs(Table(columns, n_rows), kept, findings)


def _squeezed(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _as_written(cells: Cells) -> Column | pa.Array:
    return tidied(cells).cells() if isinstance(cells, Words) else cells


def _unseen_finding(name: str, labels: Iterable[Label]) -> Finding:
    shown = listed(dict.fromkeys(labels))
    message = f"Column {quoted(name)} has {shown}, which the model has not seen and takes as missing."
    return Finding(code="unseen_category", message=message)
