import contextlib
import csv
import io
import json
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.domain.core.errors import FoldwiseError
from foldwise.render.arrow import write_parquet
from foldwise.render.csv import write_csv
from tests.ingest.reading import cells, upload

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)

awkward = st.text(st.sampled_from(list("ab7 ,;|\t\n\"'=+-@.{[é清😀")), max_size=5)
# The x keeps a word from spelling a number, a date or a missing cell.
words = st.builds("{}x{}".format, awkward, awkward).map(
    lambda word: unicodedata.normalize("NFC", word.strip())
)
KINDS = [
    words,
    st.booleans(),
    st.integers(-(2**53), 2**53),
    st.floats(allow_nan=False, allow_infinity=False),
    st.from_regex(r"0[0-9]{1,4}", fullmatch=True),
    st.datetimes().map(lambda moment: moment.replace(microsecond=0).isoformat().removesuffix("T00:00:00")),
]


@st.composite
def tables(draw):
    n_rows = draw(st.integers(1, 6))
    table = {"id": list(range(n_rows))}
    for name in draw(st.lists(words, min_size=1, max_size=4, unique=True)):
        table[name] = draw(
            st.lists(st.none() | draw(st.sampled_from(KINDS)), min_size=n_rows, max_size=n_rows)
        )
    return table


def as_json(table):
    return json.dumps([dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)])


@seeded
@given(tables())
def test_json_and_our_own_exports_give_the_table_back(table):
    read = upload(as_json(table)).table
    assert cells(as_json(table)) == table
    assert cells(write_parquet(read)) == table
    assert cells(write_csv(read.by_name), encoding="utf-8") == table


@seeded
@given(
    tables(),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8-sig", "utf-16"]),
)
def test_what_the_csv_module_writes_is_read_back(table, separator, line_end, encoding):
    def guarded(cell):
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip("' \t\n")[0] in "=+-@" else cell

    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator=line_end, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(guarded, row) for row in [table, *zip(*table.values(), strict=True)])
    assert cells(file.getvalue().encode(encoding), decimal="point") == table


@settings(seeded, max_examples=300)
@given(
    st.text(st.sampled_from(list('a01,,;\t" \n\n\r.-/%$e[{}]:')), max_size=30) | st.binary(max_size=30),
    st.booleans(),
)
def test_any_bytes_give_a_whole_table_or_a_refusal(content, header):
    with contextlib.suppress(FoldwiseError):
        table = upload(content, header=header).table
        assert table.n_rows > 0
        assert {len(column.values) for column in table.columns} == {table.n_rows}
