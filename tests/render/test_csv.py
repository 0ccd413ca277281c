import numpy as np
import pytest

from foldwise.domain.core.table import Column
from foldwise.render.csv import write_csv
from tests.tables import column_of


def test_every_kind_of_column_is_written_plainly():
    columns = {
        "row": np.array([0, 1, 2], dtype=np.int32),
        "whole": np.array([123456789012.0, np.nan, -3.0]),
        "score": np.array([0.1, -2.5, np.nan]),
        "label": column_of("label", ['say "a, b"', None, "清晰"]),
        "mixed": [True, 2.0, "x\ny"],
        "when": Column("when", "date", np.array([86400.0, 3600.5, np.nan])),
    }
    assert write_csv(columns).decode() == (
        "row,whole,score,label,mixed,when\n"
        '0,123456789012,0.1,"say ""a, b""",true,1970-01-02\n'
        "1,,-2.5,,2,1970-01-01 01:00:00.500000\n"
        '2,-3,,清晰,"x\ny",\n'
    )


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "'=A1"])
def test_formulas_are_neutralised_in_cells_and_headers(formula):
    assert write_csv({formula: [formula]}).decode() == f"'{formula}\n'{formula}\n"


def test_negative_numbers_are_left_alone():
    assert write_csv({"x": ["-5", -0.5, "-1e-3"]}) == b"x\n-5\n-0.5\n-1e-3\n"


def test_a_lone_missing_cell_is_not_a_blank_line():
    assert write_csv({"x": [None, 1]}) == b'x\n""\n1\n'


def test_no_rows_leave_the_header():
    assert write_csv([("a", []), ("a", np.array([]))]) == b"a,a\n"
