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
        ("place,2023,2024\nx,1,2\ny,3,4\n", "numeric_header"),
        ("smoker\nsmoker\nnon-smoker\n", "numeric_header"),
        ("unit price\n12 EUR\n13 EUR\n", "separator_assumed"),
        ("x\n1.25\n05.3\n12\n", "numbers_as_text"),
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


@pytest.mark.parametrize(
    "content",
    [
        "sunny,hot,weak,no\nsunny,hot,strong,no\nrain,mild,weak,yes\n",
        "3,?,88.6,gas\n1,164,94.5,gas\n2,158,99.8,diesel\n",
        "5.1,3.5,1.4,0.2\n4.9,3.0,1.3,0.1\n",
        "Ann,2024-01-31\nBo,2024-02-01\n",
        "2019,Ann\n2020,Bo\n",
        "1,2\n3,5\n",
        "0,1,5.5\n1,0,2.5\n",
        "0,Ann\n1,Bo\n",
        "0,1,male,no\n1,0,male,yes\n",
        "Ann 30 Rome\nBo 41 Oslo\n",
    ],
)
def test_a_first_row_of_data_is_not_taken_for_the_names(content):
    assert "header=false" in refusal(content)
    assert upload(content, header=False).table.n_rows == content.count("\n")
    assert upload(content, header=True).table.n_rows == content.count("\n") - 1


@pytest.mark.parametrize(
    "content",
    [
        "0,1,2\n0.5,1.5,1\n2,0,3\n",
        "dose,10,20,30\na,1,2,3\nb,4,5,6\n",
        "smoker,city\nsmoker,Rome\nnon-smoker,Oslo\n",
        "milk,bread\nmilk,\n,bread\n",
        "7,price\n1,2\n3,4\n",
        "0\n1.5\n2.5\n",
        "0,1,2,3\n1.5,a,2,b\n2.5,b,3,c\n",
        "0,1,target\n1.5,a,x\n2.5,b,y\n",
        "A,B,C\nA,B,C\nB,C,A\n",
        "smoker\nsmoker\nnon-smoker\n",
        "place,2019.0,2020.0\na,1,2\nb,3,4\n",
        "# id,name\nA,Ann\nB,Bo\n",
        "# of rooms,city\nN/A,Rome\n2,Oslo\n",
    ],
)
def test_names_that_resemble_their_cells_are_still_names(content):
    assert list(cells(content)) == content.split("\n")[0].split(",")


@pytest.mark.parametrize(
    "content",
    [
        "x z y\n1.5 2 a\n2.5 3 b\n",
        "   x   z  y \r\n 1.5   2  a\r\n 2.5   3  b  \r\n",
        "#\nx z y\n1.5 2 a\n2.5 3 b\n",
        "# x z y\n1.5 2 a\n2.5 3 b\n",
        "Report of May\n\nx z y\n1.5 2 a\n2.5 3 b\n",
        '"x" "z" "y"\n"1" 1.5 2 "a"\n"2" 2.5 3 "b"\n',
        '"x","z","y"\n"4",1.5,2,"a"\n"9",2.5,3,"b"\n',
        "x\tz\ty\n1\t1.5\t2\ta\n2\t2.5\t3\tb\n",
        "x,z,y\n1,1.5,2,a\n2,2.5,3,b\n",
        "# made by logger, v2\nx,z,y\n1.5,2,a\n2.5,3,b\n",
        '## a "log; of\n# one, two, three\nx,z,y\n1.5,2,a\n2.5,3,b\n',
    ],
)
def test_spaces_comments_and_row_names(content):
    assert cells(content) == {"x": [1.5, 2.5], "z": [2, 3], "y": ["a", "b"]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("# made by logger, v2\nx,y\n1,a\n", {"x": [1], "y": ["a"]}),
        ("# made by logger, v2\nx,y\nb,a\n", {"x": ["b"], "y": ["a"]}),
        ("# logger,v2\nx,y\n1,a\n", {"x": [1], "y": ["a"]}),
        ("# of rooms,y\n1,a\n2,b\n", {"# of rooms": [1, 2], "y": ["a", "b"]}),
        ("#,y\n1,a\n2,b\n", {"#": [1, 2], "y": ["a", "b"]}),
        ('who  n\n"Ann  Lee" 1\n"Bo, Jo" 2\n', {"who": ["Ann  Lee", "Bo, Jo"], "n": [1, 2]}),
        ("full name\nAnn Lee\nBo Jo\n", {"full name": ["Ann Lee", "Bo Jo"]}),
        ("date of birth\n31 Jan 2024\n", {"date of birth": ["2024-01-31"]}),
    ],
)
def test_a_hash_or_a_space_may_belong_to_a_cell(content, expected):
    assert cells(content) == expected
