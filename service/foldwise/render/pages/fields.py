"""The fields of the pages' forms. Each has the name of the API's option, which error messages use too."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from foldwise.domain.metrics.registry import all_metrics
from foldwise.render.conditions import one_line

NO_COLUMN = "none"
PLAN_METHODS = {
    "kfold": "k-fold cross-validation",
    "time_series": "Time series: train on the past, test on what follows",
    "holdout": "Hold-out: test on a fifth of the rows",
    "bootstrap": "Bootstrap",
}

_AUTOMATIC = {"": "Automatic"}


class FormValues(dict[str, list[str]]):
    """What a form's fields hold. A field that was left empty has no entry."""

    def one(self, name: str) -> str:
        return self.get(name, [""])[0]


@dataclass(frozen=True)
class FormField:
    name: str
    label: str
    hint: str = ""
    kind: Literal["text", "number", "lines", "checkbox", "select"] = "text"
    choices: Mapping[str, str] | None = None
    """For a select: the label of each value."""

    def is_named_in(self, message: str | None) -> bool:
        """Tell whether a message names this option, as in `pass decimal=comma` or `give "group_by": null`."""
        as_option = rf'\b{self.name}(=|":)|\bsplit\.{self.name}\b'
        # A name with an underscore is no ordinary word, so it counts wherever it stands.
        pattern = rf"\b{self.name}\b" if "_" in self.name else as_option
        return message is not None and re.search(pattern, message) is not None


def _select(name: str, label: str, choices: Mapping[str, str], hint: str = "") -> FormField:
    return FormField(name, label, hint, "select", {**_AUTOMATIC, **choices})


READING_FIELDS = (
    _select("decimal", "Decimal mark", {"point": "Point: 1,234.5", "comma": "Comma: 1.234,5"}),
    _select(
        "date_order",
        "Order of dates",
        {"dmy": "dmy: day, month, year", "mdy": "mdy: month, day, year", "ymd": "ymd: year, month, day"},
    ),
    _select(
        "separator",
        "Separator",
        {name: name.capitalize() for name in ("comma", "semicolon", "tab", "pipe", "space")},
    ),
    _select("header", "Header row", {"true": "The first row names the columns", "false": "There is none"}),
    FormField("header_line", "Line where the table starts", "Counting from 1.", "number"),
    FormField("sheet", "Sheet", "The name of a workbook's sheet."),
    FormField("encoding", "Text encoding", "Such as utf-8, cp1252 or gb18030."),
    FormField("century_start", "Earliest two-digit year", "With 1930, 30 is 1930 and 29 is 2029.", "number"),
    FormField("missing", "Other words for a missing cell", "One on each line.", "lines"),
    _select("default_missing", "NA, NULL and ?", {"false": "Are ordinary text"}),
)
UPLOAD_FIELDS = (
    *READING_FIELDS,
    FormField("categorical", "Columns to read as categories", "One on each line.", "lines"),
    FormField("numeric", "Columns to read as numbers", "One on each line.", "lines"),
)
KEEP_FIELD = FormField("keep", "Column to copy into the answer", "Optional. The name of an id column, say.")


def target_field(columns: Sequence[str]) -> FormField:
    choices = {"": "Choose a column"} | _by_position(columns)
    return FormField("target", "Column to predict", kind="select", choices=choices)


def job_fields(columns: Sequence[str]) -> tuple[FormField, ...]:
    by_position = _by_position(columns)
    # Metrics that need `costs` or `beta` are left to "Other fields".
    metrics = {
        metric.name: f"{metric.name} ({metric.task})"
        for metric in all_metrics()
        if not metric.depends_on_costs and not metric.name.startswith("fbeta")
    }
    efforts = {"quick": "Quick", "": "Normal", "thorough": "Thorough"}
    return (
        _select("metric", "Metric", metrics, "It picks the winner."),
        _select("task", "Task", {"classification": "Classification", "regression": "Regression"}),
        _select("method", "Resampling plan", PLAN_METHODS, "How rows are held out for testing."),
        FormField("effort", "Effort", "How many candidates to try.", "select", efforts),
        FormField("k", "Folds", "For k-fold and time series.", "number"),
        FormField("repeats", "Repeats", "Not for time series.", "number"),
        _select(
            "group_by",
            "Group by",
            {NO_COLUMN: "None: the rows are independent"} | by_position,
            "Keeps each patient, say, in one fold. Not for time series.",
        ),
        _select(
            "order_by",
            "Order by",
            {NO_COLUMN: "None: the rows are in order"} | by_position,
            "The time column of a time series.",
        ),
        FormField("allow_missing", "Allow empty cells in the group or time column", kind="checkbox"),
        FormField("name", "Name of the job", "Optional. Lists and the report show it."),
        FormField(
            "more", "Other fields", 'Any of POST /cv-jobs, as JSON: {"positive_label": "yes"}', "lines"
        ),
    )


def _by_position(columns: Sequence[str]) -> dict[str, str]:
    return {str(position): one_line(name) for position, name in enumerate(columns)}
