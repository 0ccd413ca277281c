"""Compare the columns of a file in this process, without the service, its database or its learners."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from foldwise.cli.operate import read_settings
from foldwise.cli.options import value_of
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.table import Column
from foldwise.domain.metrics.compare.answer import Comparison
from foldwise.domain.metrics.compare.arrays import compare_models
from foldwise.domain.metrics.inputs.requests import CompareRequest
from foldwise.domain.metrics.registry import find_metric
from foldwise.ingest.options import UploadOptions
from foldwise.ingest.upload import read_upload

_REPEATABLE_OPTIONS = ("missing", "categorical", "numeric")


def compare_file(
    file: Path, names: Sequence[str], fields: dict[str, Any], reading: Sequence[tuple[str, str]]
) -> Comparison:
    """`names` are the models' columns, `fields` those of /metrics/compare, and `reading` an upload's."""
    if len(set(names)) < len(names):
        raise InvalidInput("--champion and --challenger must name different columns.")
    settings = read_settings()
    try:
        upload = read_upload(file.read_bytes(), _upload_options(reading), settings)
        table = upload.table
        truth = table.column(fields["y_true"])
        if "positive_label" in fields and not any(isinstance(label, str) for label in truth.categories):
            fields = fields | {"positive_label": value_of(str(fields["positive_label"]))}
        metric = find_metric(fields["metric"]) if isinstance(fields.get("metric"), str) else None
        models = {}
        for name in names:
            if name == truth.name:
                raise InvalidInput(f"{quoted(name)} is the truth, so it cannot be a model's column too.")
            holds_scores = _holds_scores(table.column(name), truth, None if metric is None else metric.needs)
            models[name] = {"y_score" if holds_scores else "y_pred": name}
        request = CompareRequest.model_validate(fields | {"models": models})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise InvalidInput(f"{error['loc'][0] if error['loc'] else 'options'}: {error['msg']}.") from None
    comparison = compare_models(request.models or {}, request, table, settings, settings.threads)
    return comparison.model_copy(update={"warnings": [*upload.findings, *comparison.warnings]})


def _upload_options(reading: Sequence[tuple[str, str]]) -> UploadOptions:
    given: dict[str, Any] = {}
    for name, text in reading:
        given[name] = [*given.get(name, ()), text] if name in _REPEATABLE_OPTIONS else text
    return UploadOptions.model_validate(given)


def _holds_scores(column: Column, truth: Column, needs: str | None) -> bool:
    """Say whether a column holds scores: numbers that are not just the labels of a truth with two classes."""
    classes = np.unique(truth.values[~truth.missing])
    if column.type != "numeric" or len(classes) > 2 or needs == "numbers":
        return False
    if needs in ("scores", "probabilities") or truth.type != "numeric":
        return True
    return not np.isin(column.values[~column.missing], classes).all()
