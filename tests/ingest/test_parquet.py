from datetime import datetime, time
from decimal import Decimal
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pytest

from foldwise.ingest.summary import summarise
from foldwise.render.arrow import write_parquet
from foldwise.storage.table_codec import decode_table, encode_table
from tests.ingest.reading import cells, cells_of, parquet, refusal, upload

LEVELS = ["high", "low", "medium", None, "low"]
ORDINAL = pd.DataFrame({"level": pd.Categorical(LEVELS, ["none", "low", "medium", "high"], ordered=True)})


def test_an_ordered_column_keeps_its_order_in_storage_and_in_an_export():
    stored = decode_table(encode_table(upload(ORDINAL.to_parquet(row_group_size=2)).table))
    for table in (stored, upload(write_parquet(stored)).table):
        [column] = table.columns
        assert column.categories == ("high", "low", "medium")
        assert summarise(column).order == ["low", "medium", "high"]
        assert cells_of(table) == {"level": LEVELS}


def test_no_order_is_made_up_where_the_file_holds_none():
    assert upload(ORDINAL.to_parquet(use_dictionary=False)).table.columns[0].order == ()
    assert upload(ORDINAL.astype(object).to_parquet()).table.columns[0].order == ()


ID = "12345678-1234-5678-1234-567812345678"


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array([UUID(ID).bytes, None], pa.uuid()), ID),
        (pa.array([0.1, None]).cast(pa.float16()), 0.1),
        (pa.array([Decimal("12345678901234567891"), None]), "12345678901234567891"),
        (pa.array([Decimal("12"), None]), 12),
        (pa.array([time(1, 2, 3), None]), "01:02:03"),
        (pa.array([1, None], pa.bool8()), True),
        (pa.array([1500, None], pa.duration("ms")), 1.5),
        (pa.array([datetime.max, None]), "9999-12-31T23:59:59"),
        (pa.array(['{"a": 1}', None], pa.json_()), '{"a": 1}'),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_logical_types(array, expected):
    [found, nothing] = cells(parquet(x=array))["x"]
    assert (found, type(found), nothing) == (expected, type(expected), None)


def test_sparks_timestamps_reach_from_the_year_1_to_9999():
    content = parquet(
        {"use_deprecated_int96_timestamps": True, "store_schema": False},
        x=[datetime(9999, 12, 31), datetime(1, 1, 1)],
    )
    assert cells(content) == {"x": ["9999-12-31", "0001-01-01"]}


def test_a_timestamp_past_the_calendar_is_refused():
    assert "outside the years 1 to 9999 at row 0" in refusal(parquet(x=pa.array([2**62], pa.timestamp("ms"))))


def test_a_page_with_a_wrong_checksum_is_refused():
    content = parquet(
        {"write_page_checksum": True, "compression": None, "write_statistics": False}, x=["abcdef"]
    )
    assert cells(content) == {"x": ["abcdef"]}
    assert "damaged" in refusal(content.replace(b"abcdef", b"abcdeg"))


def test_pandas_periods_are_dates_and_its_range_index_is_a_column():
    months = pd.PeriodIndex(["2018-01", None], freq="M")
    frame = pd.DataFrame({"month": months}, index=pd.RangeIndex(2000, 2002, name="year"))
    assert cells(frame.to_parquet()) == {"year": [2000, 2001], "month": ["2018-01-01", None]}
