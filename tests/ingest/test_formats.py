import gzip
import json
import tracemalloc
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from foldwise.domain.core.limits import Limits
from tests.ingest.reading import cells, parquet, refusal, rezipped, upload, warnings, workbook


def with_sheet_changed(change):
    content = workbook(A=[["x"], [1]])
    return rezipped(content, lambda name, part: (name, change(part) if "worksheets/" in name else part))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("溫度,周末,活動人數\n28,0,3\n32,1,5\n", "big5"), ("city,y\nKöln,1\nZürich,0\nMálaga,1\n", "cp1252")],
)
def test_a_detected_encoding_is_reported(text, encoding):
    assert cells(text.encode(encoding)) == cells(text)
    assert encoding in warnings(text.encode(encoding))["encoding_detected"]


@pytest.mark.parametrize("word", ["±2 µm", "2 ℃ ㎡ №", "→★", "✅", "€", "½", "a\u200db"])
def test_symbols_in_utf8_are_not_taken_for_another_encoding(word):
    assert cells(f"n,b\n{word},1\nParis,2\n")["n"][0] == word


def test_an_encoding_can_be_named():
    assert cells("город\nМосква\n".encode("cp1251"), encoding="windows-1251") == {"город": ["Москва"]}
    assert "not in the encoding" in refusal(b"a\n\xff\n", encoding="utf-8")


@pytest.mark.parametrize("encoding", ["klingon", "zlib", "unicode_escape", "os.path", ""])
def test_only_encodings_of_text_are_known(encoding):
    assert "No encoding" in refusal("a\n1\n", encoding=encoding)


def test_json_strings_stay_text_and_only_null_is_missing():
    content = '{"name":"n","rows":[{"a":"1","b":true,"c":1},{"a":"NA","c":2.5},{"a":"","b":null},{}]}'
    assert cells(content) == {
        "a": ["1", "NA", "", None],
        "b": [True, None, None, None],
        "c": [1, 2.5, None, None],
    }
    assert upload(content).title == "n"


def test_json_types():
    assert cells('[{"id": 9007199254740993, "long": 100000000000000000000001}]') == {
        "id": ["9007199254740993"],
        "long": ["100000000000000000000001"],
    }
    assert upload('{"on": "2024-01-31"}\n').table.column("on").type == "date"
    assert cells('[{"a": "1.5"}]', numeric=["a"]) == {"a": [1.5]}
    assert cells('[{"a": 1}, {"a": "x"}]', categorical=["a"]) == {"a": ["1", "x"]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('[{"a": 1}, {"a": NaN}]', '"a" has NaN at row 1'),
        ('[{"a": 1e999}]', '"a" has Infinity at row 0'),
        ('[{"a": 1e999}, {"a": 100000000000000000001}]', '"a" has Infinity at row 0'),
        ('[{"a": "\\u0000"}]', '"a" has "\\u0000" at row 0'),
        ('[{"a": "\\ud800"}]', "lone surrogate"),
        ('[{"\\ud800": 1}]', "lone surrogate"),
        ('[{"a": [1]}]', '"a" has [1]'),
        ('{"a": 1}\n\n{"a": 2}\n{"a": "x"}\n', '"x" at line 4'),
        ('[{"a": 1, "a": 2}]', '"a" is repeated'),
        ('[{"a": 1},\n?]', "line 2"),
        ('// export\n[{"a": 1}]', "not valid at line 1"),
        ('{"rows": []}', "no rows"),
        ("[]", "no rows"),
        ("{}", '"rows"'),
        ("[1, 2]", "not an object"),
        ('{"a": [1, 2]}', '"rows"'),
        ('{"rows": [{"a": 1}], "nmae": "x"}', 'Did you mean "name"'),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_bad_json_is_refused(content, expected):
    assert expected in refusal(content)


def test_parquet_keeps_its_types():
    content = parquet(
        text=["007", "NA"],
        single=pa.array([0.1, None], pa.float32()),
        money=[Decimal("1.10"), None],
        flag=[True, None],
        day=[date(2024, 1, 31), None],
        moment=pa.array([0, 1_500_000_000], pa.timestamp("ns", "Asia/Tokyo")),
        level=pa.DictionaryArray.from_arrays([2, None], ["unused", "b", "a"]),
        nothing=[None, None],
    )
    assert cells(content) == {
        "text": ["007", "NA"],
        "single": [0.1, None],
        "money": [1.1, None],
        "flag": [True, None],
        "day": ["2024-01-31", None],
        "moment": ["1970-01-01", "1970-01-01T00:00:01.500000"],
        "level": ["a", None],
        "nothing": [None, None],
    }
    assert upload(content).table.column("level").categories == ("a",)
    assert "no rows" in refusal(parquet(x=pa.array([], pa.int64())))
    assert '"tags" holds list' in refusal(parquet(tags=[[1], [2]]))


def test_a_duration_is_a_number_of_seconds():
    taken = timedelta(hours=30, milliseconds=500)
    for content in (parquet(x=[taken]), workbook(A=[["x"], [taken]])):
        assert cells(content) == {"x": [108_000.5]}


def test_a_workbook_keeps_its_types_and_a_sheet_can_be_named():
    content = workbook(
        A=[["x"], [1]], B=[["n", "code", "on", "ok"], [1.234, "007", datetime(2024, 2, 1), True]]
    )
    assert cells(content, sheet="B") == {"n": [1.234], "code": ["007"], "on": ["2024-02-01"], "ok": [True]}
    assert 'No sheet "C"' in refusal(content, sheet="C")


@pytest.mark.parametrize(
    "whole",
    [gzip.compress(b"a\n1\n" * 50), workbook(A=[["x"], [1]]), parquet(x=[1])],
    ids=["gzip", "xlsx", "parquet"],
)
def test_a_file_cut_short_is_refused(whole):
    assert any(cause in refusal(whole[:-12]) for cause in ("cut short", "not a whole"))


@pytest.mark.parametrize(
    "content",
    [
        lambda: b"a\n" + b"1\n" * 2**20,
        lambda: gzip.compress(b"1\n" * 2**24),
        lambda: with_sheet_changed(lambda xml: xml + b" " * 2**25),
        lambda: with_sheet_changed(lambda xml: xml.replace(b'r="A2"', b'r="XFD1048576"')),
        lambda: parquet(x=pa.repeat(1, 2**22)),
    ],
    ids=["csv", "gzip", "xlsx", "xlsx with a far cell", "parquet"],
)
def test_a_file_past_the_upload_limit_is_refused_before_it_is_unpacked(content):
    data = content()
    tracemalloc.start()
    message = refusal(data, limits=Limits(max_upload_mb=1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "FOLDWISE_MAX_UPLOAD_MB" in message
    assert peak < 2**23


@pytest.mark.parametrize(
    "content",
    [
        "a,b,c\n1,2,3\n",
        '[{"a": 1}, {"b": 2, "c": 3}]',
        workbook(A=[[*"abc"], [1, 2, 3]]),
        parquet(a=[1], b=[2], c=[3]),
    ],
    ids=["csv", "json", "xlsx", "parquet"],
)
def test_columns_and_cells_are_limited(content):
    assert "3 columns, past the limit of 2" in refusal(content, limits=Limits(max_columns=2))
    assert "FOLDWISE_MAX_ENCODED_CELLS" in refusal(content, limits=Limits(max_encoded_cells=2))


def test_json_has_its_own_limit():
    assert "FOLDWISE_MAX_JSON_MB" in refusal('{"a": 1}\n' * 1000, limits=Limits(max_json_mb=0.001))


def test_numbers_and_dates_that_json_calls_text_are_reported():
    rows = [{"n": f"{i}.5", "on": f"3{i % 2}/01/2024", "zip": f"0{i}"} for i in range(3)]
    assert list(warnings(json.dumps(rows))) == ["numbers_as_text", "dates_as_text"]


def test_a_cover_sheet_is_passed_over():
    assert cells(workbook(Cover=[["Export"], ["Monday"]], Data=[["x", "y"], [1, 2]])) == {"x": [1], "y": [2]}


def test_decimal_commas_in_text_cells_never_change_a_workbooks_numbers():
    content = workbook(A=[["number", "text"], [1.234, "0,5"]])
    assert cells(content) == {"number": [1.234], "text": [0.5]}
    assert "decimal=" in refusal(workbook(A=[["number", "text"], [1.234, "0,5"], ["n/a", "1,5"]]))
    assert cells(content, decimal="comma") == {"number": [1.234], "text": [0.5]}


def test_the_warning_of_a_detected_encoding_shows_a_cell_as_it_was_read():
    content = "id,label\n" + "".join(f"{i},{'男女'[i % 2]}\n" for i in range(200))
    read = upload(content.encode("big5"))
    message = warnings(content.encode("big5"))["encoding_detected"]
    assert f'"{"男".encode("big5").decode(read.reading.encoding)}" at line 2' in message
    assert "encoding=big5" in message
    assert cells(content.encode("big5"), encoding="big5") == cells(content)


@pytest.mark.parametrize("start", ["", "% weather, by day\n%\n\n"])
def test_an_arff_file_is_refused_by_name(start):
    assert "ARFF" in refusal(
        f"{start}@RELATION w\n@attribute a {{x,y}}\n@attribute b real\n@data\nx,1\ny,2\n"
    )
