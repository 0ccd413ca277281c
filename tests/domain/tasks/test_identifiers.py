import numpy as np
import pytest

from foldwise.domain.tasks.features import choose_features
from foldwise.domain.tasks.spec import TaskSpec
from tests.tables import table_of

random = np.random.default_rng(0)
WITH_GAPS = np.sort(random.choice(300, 200, replace=False)) + 1_000
SPARSE = random.choice(50_000, 200, replace=False)


def features(**columns):
    table = table_of({"y": np.arange(200) % 2, **columns})
    return [column.name for column in choose_features(table, TaskSpec(dataset_id="d", target="y"), ())[0]]


@pytest.mark.parametrize(
    ("name", "values", "is_kept"),
    [
        ("a", WITH_GAPS, False),
        ("a", random.permutation(WITH_GAPS), False),
        ("CustomerID", SPARSE, False),
        ("record_id", np.r_[SPARSE[:-2], SPARSE[0], np.nan], False),
        ("a", SPARSE, True),
        ("a", np.sort(SPARSE), True),
        ("a", np.arange(200) * 5, True),
        ("a", WITH_GAPS + 0.5, True),
        ("price", random.permutation(WITH_GAPS), True),
        ("paid", SPARSE, True),
    ],
)
def test_numeric_ids_are_left_out_and_measurements_kept(name, values, is_kept):
    assert (name in features(**{name: values, "x": random.normal(size=200)})) == is_kept


def test_guessed_ids_are_kept_where_there_is_nothing_else():
    assert features(a=random.permutation(200), b=random.permutation(200)) == ["a", "b"]
