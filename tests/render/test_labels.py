import numpy as np
import orjson

from foldwise.domain.core.table import Column
from foldwise.render.labels import labels_of
from tests.tables import column_of


def test_whole_numbers_lose_their_point():
    column = column_of("x", [1.5, 2, None, -0.25, -3, 1e20])
    assert orjson.dumps(labels_of(column)[:-1]) == b"[1.5,2,null,-0.25,-3]"
    assert [(type(label), label) for label in labels_of(column, slice(5, 6))] == [(float, 1e20)]


def test_dates_and_categories_are_never_numbers():
    assert labels_of(Column("x", "date", np.array([0.5, np.nan]))) == ["1970-01-01T00:00:00.500000", None]
    assert labels_of(column_of("x", ["b", None, "a"])) == ["b", None, "a"]
