"""Each way of saving a file gives the table of the clean one."""

import numpy as np
import pytest

from tests.ingest.forms import FRAME_FORMS, TEXT_FORMS, rows_of, written
from tests.ingest.reading import cells_of, upload
from tests.shared_files import shared_file
from tests.tables import shared_frame, table_of


@pytest.fixture(scope="module", params=["titanic", "watermelon3"])
def name(request):
    return request.param


def assert_is_clean_table(table, name):
    expected = table_of(shared_frame(name).map(lambda cell: cell.strip() if isinstance(cell, str) else cell))
    for column, clean in zip(table.columns, expected.columns, strict=True):
        assert (column.name, column.type, column.categories) == (clean.name, clean.type, clean.categories)
        np.testing.assert_array_equal(column.values, clean.values)


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_text_forms(name, form):
    assert_is_clean_table(upload(TEXT_FORMS[form](rows_of(name))).table, name)


@pytest.mark.parametrize("form", FRAME_FORMS)
def test_other_formats(name, form):
    assert_is_clean_table(upload(FRAME_FORMS[form](shared_frame(name))).table, name)


def test_no_header(name):
    rows = rows_of(name)
    headless = cells_of(upload(written(rows[1:]), header=False).table)
    assert list(headless) == [f"column_{i + 1}" for i in range(len(rows[0]))]
    assert list(headless.values()) == list(cells_of(upload(written(rows)).table).values())


@pytest.mark.parametrize("name", ["adult", "house_prices", "hypothyroid", "credit-g", "soybean", "titanic"])
def test_public_files_read_as_pandas_reads_them(name):
    assert_is_clean_table(upload(shared_file(f"data/{name}.csv").read_bytes()).table, name)


def test_every_public_file_is_read_whole_and_without_warnings():
    for path in shared_file("data").glob("*.csv"):
        read = upload(content := path.read_bytes())
        assert (read.table.n_rows, read.findings) == (len(content.splitlines()) - 1, []), path.name
