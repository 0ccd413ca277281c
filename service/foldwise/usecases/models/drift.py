"""Whether the rows that a model is asked about have moved since it was trained. It needs no labels."""

from contextlib import suppress
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from foldwise.domain.core.arrays import Codes, Rows
from foldwise.domain.core.errors import InvalidInput, NotFound, listed, quoted
from foldwise.domain.core.row_keys import group_codes
from foldwise.domain.core.schema import Finding, Schema, Text
from foldwise.domain.core.table import Table, columns_at
from foldwise.domain.inspection.drift import Drift, FeatureDrift, SampledColumn
from foldwise.domain.inspection.model_drift import DriftRows, model_drift, prediction_cells
from foldwise.domain.learners.model import Model
from foldwise.domain.learners.preprocessing.model import without_steps
from foldwise.domain.learners.registry import find_learner
from foldwise.ingest.inputs import InputReader
from foldwise.jobs.kinds.fit import task_of
from foldwise.jobs.model_record import FitSetup, read_rows
from foldwise.storage.models import ROWS, ModelRow
from foldwise.usecases import jobs
from foldwise.usecases.models.records import load_model
from foldwise.usecases.searches.cv_results import fold_record
from foldwise.usecases.service import Service

_HELD_OUT_SHARE = 0.2


class DriftQuery(Schema):
    dataset_id: Annotated[Text, Field(json_schema_extra={"example": "iris"})]
    """The new rows. They need the columns that the model reads, and no target."""
    reference_id: Text | None = None
    """Rows to compare them with, which the model did not learn from. Default: its training rows."""
    alpha: Annotated[float, Field(ge=0.0001, le=0.5)] = 0.05
    """The chance that anything is called drifted if nothing has moved."""
    min_psi: Annotated[float, Field(ge=0)] = 0
    """A smaller shift is not called drift, however sure it is."""


class DriftReport(Schema):
    drifted: bool
    """Whether any feature has drifted, or the predictions have."""
    features: list[FeatureDrift]
    """Most moved first."""
    predictions: Drift
    n_rows: int
    n_reference_rows: int
    warnings: list[Finding]


def get_drift(service: Service, id: str, query: DriftQuery) -> DriftReport:
    row = jobs.succeeded(service, jobs.MODELS, id)
    model = load_model(service, row)
    new = service.table(query.dataset_id)
    held_out = None
    if query.reference_id is not None:
        old = service.table(query.reference_id)
    elif row.dataset_id is not None:
        train = np.unique(read_rows(service.blob(row.id, ROWS, "model")).train)
        old = Table(columns_at(service.table(row.dataset_id).columns, train), len(train))
        held_out = partial(_held_out_predictions, service, row, model, train)
    else:
        raise InvalidInput("An imported model has no training rows to compare with, so give reference_id.")

    used = {model.features[position].name for position in model.used_features}
    compared = used | (old.by_name.keys() & new.by_name.keys())
    reader = InputReader([feature for feature in model.features if feature.name in compared], used)
    inputs = reader.from_table(new)
    current = DriftRows(inputs.table, new, subjects_of(row, new))
    reference = DriftRows(reader.from_table(old).table, old, subjects_of(row, old))
    # New rows are later than the training rows, which is no drift in a date that is read only by its parts.
    ignored = compared.difference(feature.name for feature in without_steps(model)[0].features)
    features, predictions = model_drift(
        model, reference, current, held_out, query.alpha, query.min_psi, service.settings.threads, ignored
    )
    findings = list(inputs.findings)
    if absent := [quoted(feature.name) for feature in model.features if feature.name not in compared]:
        message = (
            f"Features that are absent, and that the model does not read, are left out: {listed(absent)}."
        )
        findings.append(Finding(code="feature_absent", message=message))
    return DriftReport(
        drifted=any(one.drifted for one in (*features, predictions)),
        features=features,
        predictions=predictions,
        n_rows=new.n_rows,
        n_reference_rows=old.n_rows,
        warnings=findings,
    )


def _held_out_predictions(service: Service, row: ModelRow, model: Model, train: Rows) -> SampledColumn | None:
    """Take the out-of-fold predictions of the model's job, or else fit it again without some rows."""
    table = service.table(str(row.dataset_id))
    if row.job_id is not None:
        # The job may have been deleted just now.
        with suppress(NotFound):
            result = jobs.succeeded(service, jobs.SEARCHES, row.job_id).result or {}
            if row.id in (result.get("model_id"), result.get("tree_id")):
                record = fold_record(service, row.job_id)
                rows, first_places = np.unique(record.fold_index.rows, return_index=True)
                predictions = record.predictions.at(first_places.astype(np.int32))
                return prediction_cells(model.target, predictions, subjects_of(row, table, rows))
    # Too few rows, or parameters that only an earlier release took, leave the training rows as the reference.
    with suppress(InvalidInput):
        setup = FitSetup.model_validate(row.request)
        task = task_of(service, setup)
        learner = find_learner(setup.algorithm)
        params = learner.resolve(setup.params or {}, task, service.settings)
        split = task.inner_holdout(train, _HELD_OUT_SHARE)
        if split.test.any():
            rows = train[split.test]
            threads = service.settings.threads
            refitted = learner.predict_candidates(task, train[split.train], rows, [params], threads)
            return prediction_cells(model.target, refitted.predictions, subjects_of(row, table, rows))
    return None


def subjects_of(row: ModelRow, table: Table, rows: Rows | None = None) -> Codes | None:
    """Number the subjects of these rows, if the model was trained with `group_by` and the table has it."""
    name = row.request.get("group_by")
    if name not in table.by_name:
        return None
    return group_codes(table.column(name), np.arange(table.n_rows, dtype=np.int32) if rows is None else rows)
