import numpy as np
import pytest

from foldwise.domain.core.table import Column
from foldwise.ingest.summary import summarise
from tests.tables import column_of


def figures(column):
    return summarise(column).model_dump(exclude={"name", "type"}, exclude_none=True)


def test_numbers():
    expected = {"n_missing": 1, "n_distinct": 2, "min": 1, "median": 1, "max": 7, "mean": 2.5, "std": 3}
    assert figures(column_of("x", [1, 7, None, 1, 1])) == expected


def test_categories():
    top = [{"value": "b", "count": 2}, {"value": "a", "count": 1}]
    assert figures(column_of("x", ["b", "a", None, "b"])) == {"n_missing": 1, "n_distinct": 2, "top": top}


def test_dates_are_shown_as_dates():
    summary = summarise(Column("x", "date", np.array([0.0, 2 * 86400])))
    assert (summary.min, summary.median, summary.max) == ("1970-01-01", "1970-01-02", "1970-01-03")


def test_an_empty_column():
    assert figures(Column("x", "numeric", np.array([np.nan]))) == {"n_missing": 1, "n_distinct": 0}


def test_huge_numbers_do_not_overflow():
    summary = summarise(column_of("x", [1e308, 1.2e308, 1.4e308]))
    assert (summary.mean, summary.std) == pytest.approx((1.2e308, 0.2e308))
