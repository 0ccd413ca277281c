import numpy as np

from foldwise.storage import table_codec
from tests.tables import table_of


def test_a_table_comes_back_whole_from_many_chunks(monkeypatch):
    monkeypatch.setattr(table_codec, "CHUNK_BYTES", 100)
    monkeypatch.setattr(table_codec, "_STREAM_BYTES", 48)
    table = table_of({"x": [0.1, None, -1e300], "纹理": ["b", "007", None], "flag": [True, False, True]})
    chunks = list(table_codec.encode_table(table))
    decoded = table_codec.decode_table(chunks)
    assert len(chunks) > 1
    assert decoded.n_rows == 3
    for before, after in zip(table.columns, decoded.columns, strict=True):
        assert (after.name, after.type, after.categories) == (before.name, before.type, before.categories)
        np.testing.assert_array_equal(after.values, before.values)
        assert after.values.flags.writeable
