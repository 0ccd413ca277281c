"""Upload a table, and read it back."""

from dataclasses import replace
from datetime import datetime
from typing import BinaryIO, Literal, TypeAlias

from foldwise.domain.core.errors import Conflict, quoted
from foldwise.domain.core.schema import Finding, Schema
from foldwise.domain.core.table import Table
from foldwise.ingest.columns.raw import each_column
from foldwise.ingest.memory import release_freed_memory
from foldwise.ingest.options import Reading, UploadOptions
from foldwise.ingest.samples import SAMPLE_IDS, sample_table
from foldwise.ingest.summary import ColumnSummary, summarise
from foldwise.ingest.upload import Upload, read_upload
from foldwise.render.arrow import write_parquet
from foldwise.render.csv import write_csv
from foldwise.render.labels import labels_of
from foldwise.storage.resources import Record, Stored
from foldwise.storage.table_codec import encode_table
from foldwise.usecases import resources
from foldwise.usecases.paging import Page, Window
from foldwise.usecases.service import Service

ExportFormat: TypeAlias = Literal["csv", "parquet"]
Row: TypeAlias = dict[str, bool | int | float | str | None]

# A page of a very wide table has fewer rows than its limit. Its cursor points to the next row as usual.
_CELLS_A_PAGE = 2_000_000


class Dataset(Schema):
    """An uploaded table or a built-in sample. It never changes."""

    id: str
    name: str | None
    n_rows: int
    columns: list[ColumnSummary]
    read_as: Reading | None
    """How the file was read; null for a built-in sample."""
    missing: list[str] | None
    """The upload's `missing` option. Files sent to this dataset's models are read with it too."""
    warnings: list[Finding]
    created_at: datetime


def upload(
    service: Service, file: BinaryIO, file_name: str | None, options: UploadOptions, key: str | None
) -> Dataset:
    read = read_upload(file, options, service.settings)
    record = _record(read.table, options.name or read.title or file_name) | _how_read(read, options)
    chunks = []
    for chunk in encode_table(read.table):
        chunks.append(chunk)
        release_freed_memory(read.table.n_rows * len(read.table.columns))
    stored = resources.add_dataset(service, record, chunks, key)
    service.keep_table(stored.id, read.table)
    return _shown(stored)


def store_samples(service: Service) -> None:
    for id in reversed(SAMPLE_IDS):
        if not service.exists("dataset", id):
            table = sample_table(id)
            resources.add_dataset(service, _record(table, id), list(encode_table(table)), key=None, id=id)


def get(service: Service, id: str) -> Dataset:
    return _shown(resources.get(service, "dataset", id))


def page(service: Service, window: Window) -> Page[Dataset]:
    return resources.page(service, "dataset", window).map(_shown)


def delete(service: Service, id: str, cascade: bool) -> None:
    if id in SAMPLE_IDS:
        raise Conflict(f"The dataset {quoted(id)} is a built-in sample, which cannot be deleted.")
    resources.delete(service, "dataset", id, cascade)


def rows(service: Service, id: str, window: Window) -> Page[Row]:
    table = service.table(id)
    limit = min(window.limit, max(1, _CELLS_A_PAGE // len(table.columns)))
    span, next_cursor = replace(window, limit=limit).of(table.n_rows)
    cells = (labels_of(column, slice(span.start, span.stop)) for column in table.columns)
    items = [dict(zip(table.by_name, row, strict=True)) for row in zip(*cells, strict=True)]
    return Page[Row].model_construct(items=items, next_cursor=next_cursor)


def export(service: Service, id: str, format: ExportFormat) -> bytes:
    table = service.table(id)
    return write_csv(table.by_name) if format == "csv" else write_parquet(table)


def _record(table: Table, name: str | None) -> Record:
    return {
        "name": name,
        "n_rows": table.n_rows,
        "columns": [summary.model_dump() for summary in each_column(summarise, table.columns, table.n_rows)],
        "read_as": None,
        "missing": None,
        "warnings": [],
    }


def _how_read(read: Upload, options: UploadOptions) -> Record:
    return {
        "read_as": read.reading.model_dump(),
        "missing": options.missing,
        "notation": read.notation.model_dump(exclude_defaults=True),
        "warnings": [finding.model_dump() for finding in read.findings],
    }


def _shown(stored: Stored) -> Dataset:
    # The notation is kept only for reading files to predict.
    fields = {name: value for name, value in stored.record.items() if name != "notation"}
    return Dataset.model_validate({"id": stored.id, "created_at": stored.created_at, **fields})
