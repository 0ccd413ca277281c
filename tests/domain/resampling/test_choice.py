import numpy as np
import pytest

from foldwise.domain.core.table import Column, Table
from foldwise.domain.resampling.choice.subjects import find_subject
from foldwise.domain.resampling.choice.time_columns import find_time_order
from tests.tables import table_of

DAY = 86_400.0


def subject_in(columns, shuffle=False):
    n_rows = len(next(iter(columns.values())))
    order = np.random.default_rng(9).permutation(n_rows) if shuffle else np.arange(n_rows)
    found = find_subject(table_of({name: np.asarray(cells)[order] for name, cells in columns.items()}), ())
    return found and found.column.name


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("sign", ["constant", "visits", "fingerprint"])
def test_a_subject_is_found_under_any_name(random, shuffle, as_text, sign):
    sizes = random.integers(2, 9, 60)
    subject = np.repeat(np.arange(60), sizes)
    noise = random.normal(size=(3, len(subject)))
    signs = {
        "constant": {"b": random.integers(20, 80, 60)[subject]},
        "visits": {"b": np.concatenate([np.arange(size) for size in sizes])},
        "fingerprint": {name: 2 * random.normal(size=60)[subject] + noise[i] for i, name in enumerate("bc")},
    }
    names = np.char.add("k", subject.astype(str)) if as_text else subject
    assert subject_in({"x": noise[2], **signs[sign], "a": names}, shuffle) == "a"


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("kind", ["few levels", "many levels", "count", "age", "coded twice"])
def test_a_plain_category_or_count_is_no_subject(random, is_sorted, kind):
    values = {
        "count": random.poisson(12, 1_500),
        "age": random.integers(18, 90, 1_500),
        "few levels": random.integers(6, size=1_500),
    }.get(kind, random.integers(50, size=1_500))
    values = np.sort(values) if is_sorted else values
    if kind in ("count", "age"):
        columns = {
            "a": values,
            "square": values**2,
            "band": values // 10,
            "y": values + random.normal(size=1_500),
        }
    else:
        effect = 2 * random.normal(size=50)[values]
        columns = {"a": np.char.add("k", values.astype(str)), "y": effect + random.normal(size=1_500)}
    if kind == "coded twice":
        columns["code"] = values
    assert subject_in(columns) is None


def test_no_subject_is_found_by_luck_among_many_columns_of_noise(random):
    assert subject_in({f"g{i}": random.integers(100, size=1_000) for i in range(100)}) is None


def test_a_count_with_the_name_of_a_subject_is_no_subject(random):
    assert (
        subject_in({"family": random.geometric(0.3, 600).clip(max=14), "y": random.normal(size=600)}) is None
    )


def test_spells_of_one_time_series_are_no_subjects(random):
    spell = np.arange(200) // 5
    columns = {"a": np.char.add("k", spell.astype(str)), "b": random.normal(size=40)[spell]}
    assert subject_in(columns) == "a"
    assert subject_in(columns | {"year": np.arange(1800, 2000)}) is None


def test_of_nested_subjects_the_one_with_the_repeated_rows_is_taken(random):
    pupil = np.repeat(np.arange(120), 3)
    columns = {
        "a": pupil // 10,
        "b": pupil,
        "c": np.tile([1, 2, 3], 120),
        "d": random.normal(size=120)[pupil],
    }
    assert subject_in(columns) == "b"


def test_the_visits_are_not_taken_when_the_subject_is_a_feature():
    table = table_of({"patient": np.repeat(np.arange(40), 20), "v": np.tile(np.arange(20), 40)})
    assert find_subject(table, ["patient"]) is None


@pytest.mark.parametrize(
    ("name", "type", "values", "is_time"),
    [
        ("a", "date", np.arange(30) * DAY, True),
        ("a", "date", -np.arange(30) * DAY, True),
        ("a", "date", np.r_[0:40, 41, 40, 42:60] * DAY, True),
        ("a", "date", np.arange(30) * 7 % 30 * DAY, False),
        ("a", "date", np.zeros(30), False),
        ("year", "numeric", np.arange(1950, 1980), True),
        ("year", "numeric", np.repeat([2001, 2002, 2003], 10), False),
        ("time", "numeric", np.arange(30), True),
        ("time", "numeric", np.arange(30) ** 2, False),
        ("area", "numeric", np.arange(1950, 1980), False),
    ],
)
def test_a_time_order(name, type, values, is_time):
    table = Table((Column(name, type, values.astype(float)),), len(values))
    assert (find_time_order(table, ()) is not None) == is_time
