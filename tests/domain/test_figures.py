import pytest

from foldwise.domain.core.figures import counted, number, percent


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (0.81549, "0.815"),
        (0.8, "0.800"),
        (0.99996, "0.99996"),
        (1 - 1e-16, "1.00"),
        (0, "0"),
        (-12.34, "-12.3"),
        (99.96, "100"),
        (39_012.4, "39,012"),
        (1_523_210_489, "1.52 billion"),
        (1.234e-7, "1.23e-07"),
        (1e300, "1.00e+300"),
        (None, "undefined"),
    ],
)
def test_number(value, shown):
    assert number(value) == shown


def test_counted():
    assert [counted(count, "row") for count in (0, 1, 2.54, 1460)] == [
        "0 rows",
        "1 row",
        "2.5 rows",
        "1,460 rows",
    ]


def test_only_all_is_100_percent():
    assert [percent(share) for share in (9 / 14, 0.999, 1 - 1e-16)] == ["64%", "99%", "100%"]
