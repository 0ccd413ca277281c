"""What the page of a file's predictions shows: the first rows, and all of them as a download."""

import base64
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from foldwise.domain.core.errors import LimitExceeded
from foldwise.domain.core.figures import number, percent, setting
from foldwise.render.csv import CsvColumn, probability_columns, write_csv

PredictionBatch: TypeAlias = Mapping[str, Any]
"""Some rows' predictions, with the fields of a predict route's JSON."""

_PREVIEW_ROWS = 20
_MAX_CSV_MB = 50


def prediction_parts(target: str, batches: Iterator[PredictionBatch]) -> dict[str, Any]:
    """The CSV file stands inside the page, so that nothing has to be stored."""
    title = f"predicted_{target}"
    first = next(batches)
    content = bytearray(write_csv(_columns(title, first)))
    n_rows = len(first["predictions"])
    for batch in batches:
        content += write_csv(_columns(title, batch), with_header=False)
        n_rows += len(batch["predictions"])
        if len(content) > _MAX_CSV_MB * 2**20:
            raise LimitExceeded(
                f"The predictions take over {_MAX_CSV_MB} MB, which is too much for a page; "
                "divide the file, or post it to /cv-jobs/{id}/predict."
            )
    return {
        "n_rows": n_rows,
        "preview": _preview(first),
        "warnings": first["warnings"],
        "download": f"data:text/csv;base64,{base64.b64encode(content).decode()}",
    }


def _columns(title: str, batch: PredictionBatch) -> list[tuple[str, CsvColumn]]:
    columns: list[tuple[str, CsvColumn]] = [*(batch["kept"] or {}).items(), (title, batch["predictions"])]
    if batch["probabilities"] is not None:
        columns += probability_columns(batch["classes"], batch["probabilities"]).items()
    return columns


def _preview(batch: PredictionBatch) -> list[list[str]]:
    """Tabulate the first rows. The first row of the table is its header."""
    kept = batch["kept"] or {}
    probabilities = batch["probabilities"]
    table = [["row", *kept, "prediction"] + ([] if probabilities is None else ["probability"])]
    for row, predicted in enumerate(batch["predictions"][:_PREVIEW_ROWS]):
        cells = [str(row + 1), *("" if each[row] is None else setting(each[row]) for each in kept.values())]
        cells.append(setting(predicted) if batch["classes"] else number(predicted, 4))
        if probabilities is not None:
            cells.append(percent(probabilities[row, batch["classes"].index(predicted)]))
        table.append(cells)
    return table
