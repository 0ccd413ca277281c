"""A request for predictions and its answer, whatever the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import Field, StrictBool, model_validator

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.schema import Finding, Label, Schema, Text
from foldwise.domain.core.table import Column
from foldwise.domain.core.target import Target
from foldwise.domain.learners.contributions import Contributions, ContributionScale
from foldwise.ingest.inputs import InputReader, Inputs
from foldwise.ingest.options import ReadOptions
from foldwise.render.csv import CsvColumn, probability_columns, write_csv
from foldwise.render.labels import labels_of
from foldwise.usecases.service import Service

Coverage: TypeAlias = Annotated[float, Field(gt=0, lt=1)]


class PredictRequest(Schema):
    rows: Annotated[list[dict[str, Any]], Field(min_length=1)] | None = None
    """`{column: value}` objects. `null` is missing, and extra columns are ignored."""
    dataset_id: Text | None = None
    """Predict every row of this dataset instead."""
    explain: StrictBool = False
    """Give each row's path through the tree, in words."""
    contributions: StrictBool = False
    """Give each column's Shapley value: how much it moved the row's prediction from the average."""
    interval: Coverage | None = None
    """For a number: give a range that holds the true value in this share of rows, such as 0.9."""
    keep: tuple[Text, ...] = ()
    """Columns to carry along into the answer, such as an id."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.rows is None) == (self.dataset_id is None):
            raise ValueError("give either rows or dataset_id")
        return self


class Predicted(Schema):
    """Every list has one entry for each row, in order."""

    predictions: list[Label | float]
    classes: list[Label] | None
    probabilities: list[list[float]] | None
    """In the order of `classes`."""
    paths: list[list[str]] | None
    """With `explain`: the conditions that led to the prediction."""
    intervals: list[tuple[float, float]] | None = None
    """With `interval`: the low and the high end."""
    contributions: list[dict[str, float]] | None = None
    """With `contributions`: the Shapley value of each feature. With `base_value`, they add up to the number,
    the output for the positive class or, past two classes, the output for the row's predicted class."""
    base_value: float | list[float] | None = None
    """The mean of that output over the training rows. Past two classes there is one for each row."""
    contribution_scale: ContributionScale | None = None
    """What that output is. A `class_score` is a class's logit, before the scores become probabilities."""
    kept: dict[str, list[Any]] | None
    """With `keep`: those columns."""
    warnings: list[Finding]


@dataclass(frozen=True)
class PredictionCall:
    source: PredictRequest | bytes
    """A request, or a file."""
    options: ReadOptions
    keep: tuple[str, ...]
    explain: bool
    contributions: bool
    interval: float | None
    wants_csv: bool
    is_small: bool = False
    """It has so few rows that a quick model answers sooner than a thread could be woken."""


def read_inputs(service: Service, reader: InputReader, call: PredictionCall) -> Inputs:
    if isinstance(call.source, bytes):
        return reader.from_file(call.source, call.options, service.settings, call.keep)
    if call.source.dataset_id is not None:
        return reader.from_table(service.table(call.source.dataset_id), call.keep)
    return reader.from_rows(call.source.rows or (), call.keep)


@dataclass(frozen=True)
class PredictionResult:
    target: Target
    predictions: Predictions
    """Of one model."""
    inputs: Inputs
    paths: list[list[str]] | None = None
    intervals: Floats | None = None
    contributions: Contributions | None = None
    features: Sequence[str] = ()
    """The names of the columns of `contributions`."""

    def as_json(self) -> dict[str, Any]:
        """The fields of `Predicted`, with arrays left as they are for a fast writer."""
        values, classes = self._values(), self.target.classes
        return {
            "predictions": [classes[i] for i in self.decisions().tolist()] if classes else values.ravel(),
            "classes": classes or None,
            "probabilities": values if classes and values.size else None,
            "paths": self.paths,
            **({} if self.intervals is None else {"intervals": self.intervals}),
            **self._contributions_as_json(),
            "kept": {name: _as_list(cells) for name, cells in self.inputs.kept.items()} or None,
            "warnings": self.inputs.findings,
        }

    def as_csv(self, with_header: bool = True, with_probabilities: bool = False) -> bytes:
        name, classes = self.target.name, self.target.classes
        added: dict[str, CsvColumn] = {
            name: Column(name, "categorical", self.decisions().astype(np.float64), classes)
            if classes
            else self._values().ravel()
        }
        if with_probabilities:
            if not classes or not self._values().size:
                raise InvalidInput("This model gives no class probabilities; leave out probabilities=true.")
            added |= probability_columns(classes, self._values())
        if self.paths is not None:
            added[f"{name}_path"] = ["; ".join(path) for path in self.paths]
        if self.intervals is not None:
            added[f"{name}_low"], added[f"{name}_high"] = self.intervals.T
        if self.contributions is not None:
            base, values, scale = self.contributions
            added[f"{name}_contribution_scale"] = Column("", "categorical", np.zeros(len(base)), (scale,))
            added[f"{name}_base_value"] = base
            added |= {
                f"{name}_from_{feature}": cells
                for feature, cells in zip(self.features, values.T, strict=True)
            }
        if clashes := added.keys() & self.inputs.kept.keys():
            raise InvalidInput(
                f"keep cannot name {quoted(min(clashes))}: the answer has such a column already."
            )
        return write_csv({**self.inputs.kept, **added}, with_header)

    def _contributions_as_json(self) -> dict[str, Any]:
        if self.contributions is None:
            return {}
        base, values, scale = self.contributions
        return {
            "contributions": [dict(zip(self.features, row, strict=True)) for row in values.tolist()],
            "base_value": base if len(self.target.classes) > 2 else float(base[0]),
            "contribution_scale": scale,
        }

    def _values(self) -> Floats:
        values: Floats = self.predictions.values.take(self.predictions.index[0], axis=0)
        return values

    def decisions(self) -> Codes:
        labels = self.predictions.labels
        by_answer = self.target.decide(self.predictions.values) if labels is None else labels
        by_row: Codes = by_answer.take(self.predictions.index[0])
        return by_row


def _as_list(cells: Any) -> list[Any]:
    if isinstance(cells, Column):
        return labels_of(cells)
    return cells if isinstance(cells, list) else list(cells.to_pylist())
