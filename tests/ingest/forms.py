"""The ways in which a table is saved."""

import csv
import gzip
import io
import re

from tests.ingest.reading import workbook
from tests.shared_files import shared_file


def rows_of(name):
    return list(csv.reader(io.StringIO(shared_file(f"data/{name}.csv").read_text(encoding="utf-8"))))


def written(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return file.getvalue()


def each_cell(rows, change):
    return [[change(cell) for cell in row] for row in rows]


def decimal_commas(rows):
    return each_cell(rows, lambda cell: cell.replace(".", ",") if re.fullmatch(r"\d+\.\d+", cell) else cell)


def padded(rows):
    return "\n".join(
        ",".join(f" {written([[cell]]).strip() if cell else ''} " for cell in row) for row in rows
    )


def sheet_rows(frame):
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


TEXT_FORMS = {
    "clean": written,
    "semicolons": lambda rows: written(rows, delimiter=";"),
    "tabs": lambda rows: written(rows, delimiter="\t"),
    "pipes": lambda rows: written(rows, delimiter="|"),
    "decimal commas": lambda rows: written(decimal_commas(rows), delimiter=";"),
    "quoted decimal commas": lambda rows: written(decimal_commas(rows)),
    "all quoted": lambda rows: written(rows, quoting=csv.QUOTE_ALL),
    "crlf": lambda rows: written(rows, lineterminator="\r\n"),
    "cr": lambda rows: written(rows, lineterminator="\r"),
    "doubled cr": lambda rows: written(rows, lineterminator="\r\r\n"),
    "bom": lambda rows: written(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: written(rows, delimiter="\t").encode("utf-16"),
    "gb18030": lambda rows: written(rows).encode("gb18030"),
    "gzip": lambda rows: gzip.compress(written(rows).encode()),
    "title": lambda rows: written([["Report, first draft"], [], *rows]),
    "padded title": lambda rows: written([["Report"] + [""] * (len(rows[0]) - 1), *rows]),
    "export details": lambda rows: written([["Exported", "today"], ["By", "us"], [], *rows]),
    "separator line": lambda rows: "sep=;\n" + written(rows, delimiter=";"),
    "empty rows": lambda rows: written([[], *rows[:3], [], ["  "], *rows[3:], [""] * len(rows[0]), ["", ""]]),
    "empty columns": lambda rows: written([["", *row[:2], "", *row[2:]] for row in rows]),
    "trailing separator": lambda rows: written([[*row, ""] for row in rows]),
    "trailing separator in rows": lambda rows: written([rows[0], *([*row, ""] for row in rows[1:])]),
    "trailing separator in header": lambda rows: written([[*rows[0], ""], *rows[1:]]),
    "spaces inside quotes": lambda rows: written(each_cell(rows, " {} ".format)),
    "spaces outside quotes": padded,
}
FRAME_FORMS = {
    "pandas index": lambda frame: frame.to_csv(),
    "json": lambda frame: frame.to_json(orient="records"),
    "json lines": lambda frame: frame.to_json(orient="records", lines=True, force_ascii=False),
    "parquet": lambda frame: frame.to_parquet(),
    "parquet with an index": lambda frame: frame.to_parquet(index=True),
    "xlsx": lambda frame: workbook(Data=sheet_rows(frame)),
    "xlsx with a title": lambda frame: workbook(Empty=[], Data=[[], ["Report"], [], *sheet_rows(frame)]),
}
