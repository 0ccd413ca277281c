"""Short ways to read a file in a test."""

import io

import openpyxl
import pytest

from foldwise.domain.core.errors import FoldwiseError
from foldwise.domain.core.limits import Limits
from foldwise.ingest.options import UploadOptions
from foldwise.ingest.upload import read_upload


def upload(content, limits=None, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_upload(data, UploadOptions(**options), limits or Limits())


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
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
