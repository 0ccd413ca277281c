"""Short ways to read a file in a test."""

import io
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldwise.domain.core.errors import FoldwiseError
from foldwise.domain.core.limits import Limits
from foldwise.ingest.inputs import InputReader
from foldwise.ingest.notation import Notation
from foldwise.ingest.options import UploadOptions
from foldwise.ingest.summary import summarise
from foldwise.ingest.upload import read_upload


def upload(content, limits=None, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_upload(data, UploadOptions(**options), limits or Limits())


def reader_trained_on(content, is_released=False, **options):
    """Return the reader of a model that uses every column of this file."""
    read = upload(content, **options)
    record = {
        "columns": [summarise(column).model_dump() for column in read.table.columns],
        "read_as": read.reading.model_dump(),
        "missing": options.get("missing"),
    }
    if not is_released:
        record["notation"] = read.notation.model_dump(exclude_defaults=True)
    return InputReader(read.table.columns, (), Notation.of_record(record))


def cells_of(table):
    return {column.name: [column.label(value) for value in column.values] for column in table.columns}


def cells(content, **options):
    return cells_of(upload(content, **options).table)


def warnings(content, **options):
    return {finding.code: finding.message for finding in upload(content, **options).findings}


def refusal(content, **options):
    with pytest.raises(FoldwiseError) as caught:
        upload(content, **options)
    return str(caught.value)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book)


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def formatted(number_format, *values):
    """Return a workbook whose column `x` has this number format."""
    book = openpyxl.Workbook()
    book.active.append(["id", "x"])
    for row, value in enumerate(values, 2):
        book.active.append([row, value])
        book.active.cell(row, 2).number_format = number_format
    return saved(book)


def rezipped(content, change):
    """`change` takes the name and the bytes of each part of an archive, and returns the new ones."""
    source = zipfile.ZipFile(io.BytesIO(content))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(*change(name, source.read(name)))
    return file.getvalue()


def parquet(write_options=None, **columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **write_options or {})
    return file.getvalue()
