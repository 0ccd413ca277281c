import gc
import weakref

import numpy as np

from foldwise.domain.core.table import Column
from foldwise.domain.trees.data.presort import rank_columns


def test_the_order_is_a_sort_with_the_missing_cells_last():
    random = np.random.default_rng(0)
    odd = [np.nan, -np.nan, 0.0, -0.0, 5e-324, -5e-324, 1.7976931348623157e308, -1.7976931348623157e308]
    close = 1 + random.integers(0, 50, 500) * 2.0**-52
    columns = [
        Column("x", "numeric", one)
        for one in (random.normal(size=500), random.choice(odd, 500), close, -close)
    ]
    for column, _, rows, is_new_value in zip(columns, *rank_columns(columns, 1)[:3], strict=True):
        np.testing.assert_array_equal(column.values[rows], np.sort(column.values))
        assert sorted(rows) == list(range(500))
        known = np.sort(column.values)[: 500 - column.n_missing]
        np.testing.assert_array_equal(is_new_value[1 : len(known)], known[1:] > known[:-1])


def test_a_sort_order_lasts_as_long_as_its_columns():
    columns = [Column(name, "numeric", np.arange(3.0)) for name in "ab"]
    assert len(rank_columns(columns[:1], 1).order) == 1
    order = weakref.ref(rank_columns(columns, 1).order)
    assert rank_columns(columns, 1).order is order()
    del columns
    gc.collect()
    assert order() is None
