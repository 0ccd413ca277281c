import pandas as pd

from foldwise.ingest.summary import summarise
from foldwise.render.arrow import write_parquet
from foldwise.storage.table_codec import decode_table, encode_table
from tests.ingest.reading import cells_of, upload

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
