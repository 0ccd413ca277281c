import pytest

from tests.ingest.reading import cells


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
        ("2010-11", "2011-12", "2009-10", "2012-13"),
        ("1/2018", "2/2018", "3/2018", "45/2018"),
    ],
)
def test_seasons_and_case_numbers_are_not_months(written):
    assert column(*written) == list(written)
