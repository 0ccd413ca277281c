from datetime import date, datetime, time

import openpyxl
import pytest

from tests.ingest.reading import cells, formatted, refusal, rezipped, saved, workbook


def replaced(content, old, new):
    return rezipped(content, lambda name, part: (name, part.replace(old, new)))


@pytest.mark.parametrize(
    ("number_format", "values", "expected"),
    [
        ("00000", [501, 12345], ["00501", "12345"]),
        (r"000\-00\-0000", [1234567, None], ["001-23-4567", None]),
        ("[$-409]00000_)", [501, 12345], ["00501", "12345"]),
        ("[<=99999]00000;00000-0000", [501, 12345], ["00501", "12345"]),
        ("0", [501, 7], [501, 7]),
        ("#,##0.00;(#,##0.00)", [1234.5678, -3], [1234.5678, -3]),
        ('0.0 "days"', [-1.5, 2], [-1.5, 2]),
        ("0%", [0.12, 1], [0.12, 1]),
        ("mm:ss", [90 / 86400, 3700 / 86400], [90, 3700]),
        ("m:ss.00", [90.25 / 86400, 1.5], [90.25, 129_600]),
        ("[h]:mm:ss", [1.5, -0.5], [129_600, -43_200]),
        ("h:mm", [time(9, 30), time(12)], ["09:30:00", "12:00:00"]),
        ("yyyy-mm-dd", [date(1850, 1, 2), date(2024, 1, 31)], ["1850-01-02", "2024-01-31"]),
        ("m/d/yy h:mm", [datetime(1850, 1, 2, 3, 4), None], ["1850-01-02T03:04:00", None]),
        ("mmm-yy", [date(1955, 3, 1), "#DIV/0!"], ["1955-03-01", None]),
    ],
)
def test_number_formats(number_format, values, expected):
    assert cells(formatted(number_format, *values))["x"] == expected


def test_the_built_in_dates_of_east_asian_excel():
    content = replaced(formatted("mm-dd-yy", date(2024, 1, 31)), b'numFmtId="14"', b'numFmtId="31"')
    assert cells(content)["x"] == ["2024-01-31"]


def test_a_number_too_large_for_its_format_is_refused():
    assert "formatted as a date or a duration" in refusal(formatted("[h]:mm:ss", 1e12))


def test_a_formula_needs_its_stored_result():
    content = workbook(A=[["x", "y"], [1, "=A2*2"]])
    assert "Cell B2 holds a formula" in refusal(content)
    assert cells(replaced(content, b"<v />", b"<v>2</v>")) == {"x": [1], "y": [2]}
    assert cells(replaced(content, b'r="B2"', b'r="B2" t="str"')) == {"x": [1], "y": [None]}
    # XlsxWriter stores 0 and asks for a calculation on loading. Excel's own 0 is a result.
    zero = replaced(content, b"<v />", b"<v>0</v>")
    assert "Cell B2 holds a formula" in refusal(zero)
    assert cells(replaced(zero, b'fullCalcOnLoad="1"', b"")) == {"x": [1], "y": [0]}


def test_merged_cells_have_their_value_in_every_row_but_a_merged_title_is_a_title():
    book = openpyxl.Workbook()
    for row in [[], [None, "Sales"], [None, "region", "q1", "q2"], [None, "north", 1, 2], [None, None, 3]]:
        book.active.append(row)
    for area in ("B2:D2", "B4:B5", "C5:D5"):
        book.active.merge_cells(area)
    assert cells(saved(book)) == {"region": ["north", "north"], "q1": [1, 3], "q2": [2, 3]}


def test_the_parts_of_a_workbook_may_lie_at_its_root():
    content = rezipped(
        formatted("00000", 501), lambda name, part: (name.removeprefix("xl/"), part.replace(b"xl/", b""))
    )
    assert cells(content)["x"] == ["00501"]
