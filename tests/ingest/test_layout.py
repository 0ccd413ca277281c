import pytest

from tests.ingest.reading import cells, refusal, upload, warnings, workbook


def test_a_trailing_comma_shifts_nothing():
    assert cells("age,income,label\n31,500,0,\n45,700,1,\n") == {
        "age": [31, 45],
        "income": [500, 700],
        "label": [0, 1],
    }


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells where line 1 has 2"),
        ("a,b,c\n1,2,3\n\n4,5\n", "line 4 has 2 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3 cells"),
        ("a,b\nx,y,z\nu,v,w\nr,s,t\n", "line 2 has 3 cells"),
        ("a,b,c\n1,2\n4,5\n", "line 2 has 2 cells"),
        ('a,b\n"x\ny",1\n2\n', "line 4 has 1 cells"),
        ("price\n1,5\n2,5\n", "separator="),
        ('a,b\n1,x\n2,"y\n3,z\n', "quote in the row at line 3"),
        ('a,b\n1,"x\n2,"y"\n3,z\n', "quote in the row at line 2"),
        ("a,b, a\n1,2,3\n", 'name "a" is repeated at line 1'),
        ("a,b\n1,x\0\n", "NUL character at line 2"),
        ("place,n\nx,1\ny,2\nTotal,3\n", "line 4 is the sum"),
        ("a,b\n", "no rows"),
        ("a,b\n,\n", "no rows"),
        ("", "no rows"),
        ("\n \n", "no rows"),
    ],
)
def test_a_broken_table_is_refused_by_line(content, expected):
    assert expected in refusal(content)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1\n\n2\n", {"x": [1, 2]}),
        ("name\nAnn Lee\nBo; Jo\n", {"name": ["Ann Lee", "Bo; Jo"]}),
        ("a;b\n1,5;2,5\n", {"a": [1.5], "b": [2.5]}),
        ("size, cm;weight, kg\n1,5;2,5\n", {"size, cm": [1.5], "weight, kg": [2.5]}),
        ("a,tags\n1,x;y;z\n2,u;v;w\n", {"a": [1, 2], "tags": ["x;y;z", "u;v;w"]}),
        ('a,b\n1,5" nail\n2,"x\r\ny"\n', {"a": [1, 2], "b": ['5" nail', "x\ny"]}),
        ("Prices\nitem,cost\nx,1\ny,2\n", {"item": ["x", "y"], "cost": [1, 2]}),
        (",x\n0,a\n1,b\n", {"x": ["a", "b"]}),
        (",x\n0,a\n0,b\n", {"x": ["a", "b"]}),
        (",Unnamed: 0,x\n0,0,a\n1,1,b\n", {"x": ["a", "b"]}),
        ("Sales\n\nplace,2023\nx,1\ny,2\n", {"place": ["x", "y"], "2023": [1, 2]}),
        ("loss,n\ntotal,0\npart,1\ntotal,1\n", {"loss": ["total", "part", "total"], "n": [0, 1, 1]}),
        (",x\nMazda,1\nFiat,2\n", {"column_1": ["Mazda", "Fiat"], "x": [1, 2]}),
        ("a,empty\n1,\n2,\n", {"a": [1, 2], "empty": [None, None]}),
        ("[id],{x}\n1,2\n", {"[id]": [1], "{x}": [2]}),
    ],
)
def test_small_files(content, expected):
    assert cells(content) == expected


def test_options_settle_the_layout():
    assert cells("price\n1,5\n2,5\n", separator="semicolon") == {"price": [1.5, 2.5]}
    assert cells("Sales\nplace,2023\nx,1\n", header_line=2) == {"place": ["x"], "2023": [1]}
    assert cells("1,5;2\n3,5;4\n", header=False) == {"column_1": [1.5, 3.5], "column_2": [2, 4]}
    assert cells("loss,n\nnone,1\npart,1\ntotal,2\n", categorical=["loss"])["n"] == [1, 1, 2]
    assert "header_line is 9" in refusal("a\n1\n", header_line=9)


def test_the_reading_is_reported():
    reading = upload("Größen\n\nGröße;Preis\n1,5;n/a\n2,5;3\n".encode("cp1252")).reading
    assert reading.model_dump(exclude_none=True) == {
        "format": "csv",
        "encoding": "cp1252",
        "separator": ";",
        "header_line": 3,
        "decimal": "comma",
        "missing": ["n/a"],
    }


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("Title\na,b\nx,1\ny,2\n", "title_skipped"),
        (",x\n0,a\n1,b\n", "index_dropped"),
        ("a,b\n1,2\n,\n3,4\n", "empty_rows"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "numeric_header"),
        ("Sales,,\nplace,2023,2024\nx,1,2\n", "unnamed_columns"),
        (workbook(A=[["x"], [1]], B=[["y"], [2]]), "other_sheets"),
    ],
    ids=lambda value: value if isinstance(value, str) else "xlsx",
)
def test_what_was_left_out_or_looks_wrong_is_reported(content, code):
    assert list(warnings(content)) == [code]


def test_a_line_counts_titles_gaps_and_line_breaks_in_cells():
    assert "at line 8," in refusal('Title\na,b\n"x\ny",1\n\n,\nz,2\nw,inf\n')


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("between", "line"), [([], 4), ([""], 5), (['"x', 'y",3'], 6)])
def test_a_line_is_found_whether_or_not_each_is_a_row(end, between, line):
    assert f"at line {line}," in refusal(end.join(["Title", "a,b", "z,2", *between, "w,inf", "v,1", ""]))
