from datetime import date

import pytest

from tests.ingest.reading import cells, refusal


def column(*written, **options):
    return cells("d\n" + "".join(f'"{cell}"\n' for cell in written), **options)["d"]


@pytest.mark.parametrize(
    "written",
    [
        ("Jan-2018", "Sep-2018"),
        ("Jan 2018", "September 2018"),
        ("Jan. 2018", "Sept. 2018"),
        ("JAN2018", "SEP2018"),
        ("2018-Jan", "2018 Sep"),
        ("01/2018", "9/2018"),
        ("01-2018", "09-2018"),
        ("2018-01", "2018-09"),
        ("01.2018", "09.2018"),
        ("Jan-18", "Sep-18"),
        ("Jan 18", "Sep 18"),
        ("1st January 2018", "Sat, 1 Sep 2018 00:00:00 GMT"),
        ("Monday, January 1st, 2018", "Sep. 1, 2018"),
        ("2018M01", "2018m9"),
        ("2018年1月", "2018年9月"),
        ("01Jan2018", "1SEP2018"),
        ("01JAN2018:00:00:00", "01SEP18:00:00:00"),
    ],
)
def test_months_and_days_in_common_spellings(written):
    assert column(*written) == ["2018-01-01", "2018-09-01"]


@pytest.mark.parametrize(
    "written",
    [
        ("2010-11", "2011-12"),
        ("Jan-01", "Jan-15", "Feb-01", "Mar-01"),
        ("2010-11", "2011-12", "2009-10", "2012-13"),
        ("1/2018", "2/2018", "3/2018", "45/2018"),
    ],
)
def test_seasons_days_and_case_numbers_are_not_months(written):
    assert column(*written) == list(written)


def test_a_quarter_is_its_first_day():
    assert column("2018Q1", "2018-Q2", "Q4 2018") == ["2018-01-01", "2018-04-01", "2018-10-01"]
    assert column("1Q2018", "3Q 2018") == ["2018-01-01", "2018-07-01"]


def test_the_last_moment_that_databases_write_is_a_date():
    assert column("9999-12-31 23:59:59.999999") == ["9999-12-31T23:59:59"]


NOW = date.today().year


@pytest.mark.parametrize(
    "years",
    [(1955, 1975), (1940, 1962, 1975, 1999, 2005), (1998, 2003), (NOW - 3, NOW, NOW + 4)],
    ids=["old", "births", "past", "due soon"],
)
def test_two_digit_years_take_the_century_that_keeps_them_together(years):
    assert column("15/03/1999", *(f"15/03/{year % 100:02}" for year in years))[1:] == [
        f"{year}-03-15" for year in years
    ]


def test_due_dates_that_all_lie_in_the_next_years_are_not_in_doubt():
    years = (NOW + 1, NOW + 3)
    assert column(*(f"1/31/{year % 100}" for year in years)) == [f"{year}-01-31" for year in years]


def test_a_century_in_doubt_is_refused_with_its_option():
    assert '"15-Mar-60" at line 3, which is in 1960 with century_start=' in refusal(
        "d\n15-Mar-58\n15-Mar-60\n"
    )
    assert column("15-Mar-58", "15-Mar-60", century_start=1900) == ["1958-03-15", "1960-03-15"]
    assert column("15-Mar-58", "15-Mar-60", century_start=1959) == ["2058-03-15", "1960-03-15"]
