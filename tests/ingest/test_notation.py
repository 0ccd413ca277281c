"""A file to predict is read as its training file was, or refused where the two disagree."""

import pytest

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.ingest.options import ReadOptions
from tests.ingest.reading import cells_of, reader_trained_on, workbook

GERMAN = "x;y\n2.100;0,5\n"
ENGLISH = 'x,y\n"2,100.5",0.5\n'
DAY_FIRST = "x,y\n31/01/2024,30/01/2024\n"


def read_x(reader, content, **options):
    data = content.encode() if isinstance(content, str) else content
    return cells_of(reader.from_file(data, ReadOptions(**options), Limits()).table)["x"]


@pytest.mark.parametrize(
    ("training", "options", "content", "expected"),
    [
        ("x,y\n2.100,30\n", {"decimal": "comma"}, "x,y\n2.500,30\n", 2500),
        (GERMAN, {}, "x;y\n2.500;1\n", 2500),
        (GERMAN, {"is_released": True}, "x;y\n2.500;1\n", 2500),
        ("x;y\n21;0,5\n", {}, "x\ty\n2.500\t1\n", 2500),
        (GERMAN, {}, "x,y\n2.5,1\n", 2.5),
        (GERMAN, {}, workbook(A=[["x", "y"], [2.125, 1]]), 2.125),
        (ENGLISH, {}, 'x,y\n"2,500",1\n', 2500),
        (DAY_FIRST, {}, "x\n01/02/2024\n", "2024-02-01"),
        ("x\n01/02/2024\n", {"date_order": "mdy"}, "x\n03/04/2024\n", "2024-03-04"),
        (DAY_FIRST, {}, "x\n01/31/2024\n", "2024-01-31"),
        ("x\n15/03/55\n14/02/75\n", {}, "x\n01/02/30\n", "1930-02-01"),
        ("x\n15/03/55\n", {"century_start": 2000}, "x\n01/02/99\n", "2099-02-01"),
        ("x\n2055-03-15\n1975-02-14\n", {"is_released": True}, "x\n15/03/55\n", "2055-03-15"),
        ("x\n1\n-999\n", {"missing": ["-999"]}, "x\n-999.0\n", None),
        ("x\n12%\n", {}, "x\n0.15\n", 0.15),
        ("x\n0.12\n", {}, "x\n15%\n", 0.15),
        ("x\n$12\n", {}, "x\n15\n", 15),
        ("x\n男\n女\n".encode("big5"), {"encoding": "big5"}, "x\n男\n".encode("big5"), "男"),
        ("x\n男\n女\n".encode("big5"), {"encoding": "big5"}, "x\n男\n", "男"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_a_file_is_read_in_the_training_notation(training, options, content, expected):
    assert read_x(reader_trained_on(training, **options), content) == [expected]


@pytest.mark.parametrize(
    ("training", "content", "expected"),
    [
        (GERMAN, "x;y\n2.500;0.5\n", "2500 with decimal=comma"),
        (GERMAN, "x,y\n2.500,1\n", "2500 with decimal=comma"),
        (GERMAN, workbook(A=[["x", "y"], [2.125, 1], ["n/a", 1]]), "2125 with decimal=comma"),
        (ENGLISH, "x;y\n2,500;1\n", "2.5 with decimal=comma"),
        (DAY_FIRST, "x,y\n01/02/2024,01/30/2024\n", "date_order=mdy"),
        ("x\n31 Jan 2024\n", "x\n01/02/2024\n", "date_order=mdy"),
        ("x\n12%\n", "x\n15\n", "bare numbers, but the model was trained on numbers in %"),
        ("x\n12\n", "x\n15%\n", "numbers in %, but the model was trained on bare numbers"),
        ("x\n$12\n", "x\n€15\n", "numbers in €"),
    ],
    ids=lambda value: "xlsx" if isinstance(value, bytes) else None,
)
def test_a_file_that_disagrees_with_the_training_file_is_refused(training, content, expected):
    with pytest.raises(InvalidInput, match=expected):
        read_x(reader_trained_on(training), content)


def test_a_name_of_the_model_is_not_taken_for_a_comment():
    reader = reader_trained_on("# rooms,x\n1,a\n2,b\n")
    assert read_x(reader, "# rooms,x\n,b\n2,a\n") == ["b", "a"]


def test_an_option_overrides_the_mark_and_adds_to_the_missing_words():
    reader = reader_trained_on(GERMAN, missing=["-999"])
    assert read_x(reader, "x\n2.500\n-999\nnone\n?\n", decimal="point", missing=["none"]) == [
        2.5,
        None,
        None,
        None,
    ]
