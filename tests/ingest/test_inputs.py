import numpy as np
import pytest

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.table import Column
from foldwise.ingest.inputs import InputReader
from foldwise.ingest.options import ReadOptions
from foldwise.render.csv import write_csv
from tests.ingest.reading import cells_of, upload

NONE = np.empty(0)
FEATURES = [
    Column("age", "numeric", NONE),
    Column("code", "categorical", NONE, ("007", "12", "NA")),
    Column("level", "categorical", NONE, (1, 2.5)),
    Column("ok", "categorical", NONE, (False, True)),
    Column("on", "date", NONE),
]
READER = InputReader(FEATURES, required={"age"})
EXPECTED = {
    "age": [31, None],
    "code": ["12", "NA"],
    "level": [1, 2.5],
    "ok": [True, None],
    "on": ["2024-01-31", None],
}


def from_file(content, keep=(), **options):
    return READER.from_file(content.encode(), ReadOptions(**options), Limits(), keep)


@pytest.mark.parametrize(
    "read",
    [
        lambda: READER.from_rows(
            [
                {"age": 31, "code": 12, "level": "1", "ok": True, "on": "2024-01-31", "extra": [1]},
                {"age": None, "code": "NA", "level": 2.5},
            ]
        ),
        lambda: from_file("on;ok;x;x;level;code;age\n31.01.2024;TRUE;inf;;1;12;031\n;?;;;2,5;NA;NA\n"),
        lambda: READER.from_table(
            upload("age,code,level,ok,on\n031,12,1,true,2024-01-31\n,NA,2.5,,\n", missing=[]).table
        ),
    ],
    ids=["rows", "file", "table"],
)
def test_cells_take_the_types_and_codes_of_the_model(read):
    inputs = read()
    assert cells_of(inputs.table) == EXPECTED
    assert [column.categories for column in inputs.table.columns] == [f.categories for f in FEATURES]
    assert not inputs.findings


def test_an_unseen_category_is_missing_and_reported():
    for inputs in (READER.from_rows([{"age": 1, "code": "z"}]), from_file("age,code\n1,z\n")):
        assert cells_of(inputs.table)["code"] == [None]
        assert [finding.code for finding in inputs.findings] == ["unseen_category"]
        assert '"code" has "z"' in inputs.findings[0].message


@pytest.mark.parametrize(
    "cell", ["31", True, float("nan"), float("inf"), 10**400, [1]], ids=lambda c: type(c).__name__
)
def test_only_a_finite_number_fits_a_numeric_column(cell):
    with pytest.raises(InvalidInput, match=r'"age" has .* at row 1'):
        READER.from_rows([{"age": 1}, {"age": cell}])


def test_text_in_a_numeric_column_is_refused_by_name_and_line():
    with pytest.raises(InvalidInput, match='"age" has "old" at line 3'):
        from_file("age\n1\nold\n")
    with pytest.raises(InvalidInput, match='"age" has "old" at row 1'):
        READER.from_table(upload("age\n1\nold\n").table)


def test_an_absent_column_is_refused_if_required():
    with pytest.raises(InvalidInput, match='"age", which is absent; rename "Age"'):
        from_file("Age\n1\n")
    with pytest.raises(InvalidInput, match='No column "Id"'):
        READER.from_rows([{"age": 1}], keep=["Id"])


def test_kept_columns_are_written_as_they_came():
    inputs = from_file("Id,age\n007,1.50\nN/A,\n'=x,2\n", keep=["Id", "age"])
    assert write_csv(inputs.kept) == b"Id,age\n007,1.50\nN/A,\n'=x,2\n"


def test_an_empty_row_is_predicted_unless_it_is_padding():
    assert cells_of(from_file("age\n1\n\n2\n\n\n").table)["age"] == [1, None, 2]
    assert cells_of(from_file("age,ok\n1,true\n,\n").table)["age"] == [1, None]
    assert cells_of(from_file("Id,age\n1,5\n2,\n,\n").table)["age"] == [5, None]


def test_what_an_upload_is_warned_of_a_prediction_is_too():
    assert [finding.code for finding in from_file("Id,age\n1,5\n,\n2,6\n").findings] == ["empty_rows"]
    assert [finding.code for finding in from_file("Id\tage\n1\t1.234\n").findings] == ["decimal_assumed"]


@pytest.mark.parametrize("cell", [" 1.234", "007", "+1e3", "", "nan", "NA", "-999.0", '"1,234.5"', "$5"])
def test_a_number_is_read_alike_whether_or_not_its_text_is_kept(cell):
    content = f"age,Id\n{cell},\n2.5,b\n"
    options = {"missing": ["-999", "nan", "NA"]}
    assert cells_of(from_file(content, **options).table) == cells_of(
        from_file(content, ["age"], **options).table
    )


def test_an_infinite_number_is_refused_by_name_and_line():
    with pytest.raises(InvalidInput, match='"age" has "1e999" at line 3'):
        from_file("age\n1\n1e999\n")


def test_absent_columns_are_named_all_at_once():
    with pytest.raises(InvalidInput, match='the columns "age", "ok", which are absent'):
        InputReader(FEATURES, {"age", "ok"}).from_rows([{"code": "12"}])


def test_a_row_of_totals_is_refused():
    with pytest.raises(InvalidInput, match='"Total" at line 4 is the sum'):
        from_file("name,age\nAnn,1\nBo,2\nTotal,3\n,\n")
    assert cells_of(from_file("name,age\nAnn,1\nBo,2\nTotal,4\n").table)["age"] == [1, 2, 4]
