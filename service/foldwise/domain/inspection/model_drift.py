"""Set new rows against a model's reference rows: each feature, and the model's predictions."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.table import Table
from foldwise.domain.core.target import Target
from foldwise.domain.inspection.drift import (
    UNSEEN,
    Drift,
    FeatureDrift,
    SampledColumn,
    Shift,
    judge_shifts,
    measure_shift,
)
from foldwise.domain.learners.model import Model


class DriftRows(NamedTuple):
    inputs: Table
    """The model's features, in its own types and categories."""
    original: Table
    """The same rows as they are stored, where an unseen category can be told from a missing cell."""
    groups: Codes | None

    def cells(self, name: str) -> SampledColumn:
        column = self.inputs.column(name)
        if column.type != "categorical":
            return SampledColumn(column.values, self.groups)
        is_unseen = column.missing & ~self.original.column(name).missing
        return SampledColumn(np.where(is_unseen, UNSEEN, column.values), self.groups)


def prediction_cells(target: Target, predictions: Predictions, groups: Codes | None) -> SampledColumn:
    """Take the predicted number, the positive class's probability, or past two classes the class."""
    values = predictions.values
    if len(target.classes) <= 2:
        return SampledColumn(values[predictions.index[0], target.positive or 0], groups)
    labels = target.decide(values) if predictions.labels is None else predictions.labels
    return SampledColumn(labels[predictions.index[0]].astype(np.float64), groups)


def model_drift(
    model: Model,
    reference: DriftRows,
    current: DriftRows,
    held_out: Callable[[], SampledColumn | None] | None = None,
    alpha: float = 0.05,
    min_psi: float = 0,
    threads: int = 1,
    ignored: Collection[str] = (),
) -> tuple[list[FeatureDrift], Drift]:
    """Give `held_out` if the model learned from `reference`. It returns out-of-fold predictions, if any."""
    features = {
        column.name: measure_shift(
            reference.cells(column.name),
            current.cells(column.name),
            is_categorical=column.type == "categorical",
        )
        for column in current.inputs.columns
        if column.name not in ignored
    }
    before, after = (
        prediction_cells(model.target, model.predict(rows.inputs, threads=threads), rows.groups)
        for rows in (reference, current)
    )
    is_categorical = len(model.target.classes) > 2
    predictions = measure_shift(before, after, is_categorical=is_categorical)
    if held_out is None:
        return judge_shifts(features, predictions, alpha, min_psi)
    # A flexible model is surer of its training rows than of any others, and the folds' models differ from
    # it. Each reference can thus show a shift where there is none, so the smaller of the two counts.
    if predictions.p_value < alpha and (out_of_fold := held_out()) is not None:
        other = measure_shift(out_of_fold, after, is_categorical=is_categorical)
        predictions = Shift(min(predictions.psi, other.psi), max(predictions.p_value, other.p_value))
    # With many rows both can, so the predictions have drifted only if some feature has moved too.
    least_p_value = min((shift.p_value for shift in features.values()), default=1)
    predictions = predictions._replace(p_value=max(predictions.p_value, least_p_value))
    return judge_shifts(features, predictions, alpha, min_psi)
