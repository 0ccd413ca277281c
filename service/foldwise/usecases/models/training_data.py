"""What a stored model knows of the rows that it learned from: their ranges, and its errors on them."""

import json
from contextlib import suppress

from sqlalchemy.exc import IntegrityError

from foldwise.domain.core.errors import Conflict, InvalidInput, NotFound
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.inspection.conformal import ConformalIntervals
from foldwise.domain.inspection.held_out_rows import independent_units
from foldwise.domain.inspection.training_ranges import Ranges, training_ranges
from foldwise.domain.learners.model import Model
from foldwise.ingest.inputs import InputReader
from foldwise.jobs.model_record import read_rows
from foldwise.storage import resources
from foldwise.storage.database import DiskFull
from foldwise.storage.models import OUT_OF_FOLD, RANGES, ROWS, ModelRow
from foldwise.usecases import jobs
from foldwise.usecases.searches.cv_results import record_to_compare
from foldwise.usecases.service import Service

_INTERVALS = "conformal_intervals"
_NEEDS_JOB = "interval rests on the out-of-fold errors of the search that a model won"


def load_ranges(service: Service, row: ModelRow, model: Model) -> Ranges:
    """An imported model has none. One from an earlier release gets them from its dataset, once."""
    if row.dataset_id is None:
        return {}
    with suppress(NotFound):
        stored: Ranges = json.loads(service.blob(row.id, RANGES, "model"))
        return stored
    table = service.table(row.dataset_id)
    train = read_rows(service.blob(row.id, ROWS, "model")).train
    ranges = training_ranges([table.column(feature.name) for feature in model.features], train)
    # Another request may have stored them first, and a full disk must not stop a prediction.
    with suppress(IntegrityError, DiskFull), service.db.write(is_idempotent=True) as connection:
        resources.add_blobs(connection, "model", row.id, {RANGES: json.dumps(ranges).encode()})
    return ranges


def load_intervals(service: Service, model_id: str, model: Model, reader: InputReader) -> ConformalIntervals:
    """They are calibrated when first asked for, so that a search does not wait for what few users need."""
    if model.target.classes:
        raise InvalidInput("interval is for numbers. This model predicts classes, with their probabilities.")
    intervals: ConformalIntervals | None = service.cache.get(model_id, _INTERVALS)
    if intervals is None:
        row = jobs.succeeded(service, jobs.MODELS, model_id)
        record = _out_of_fold(service, row)
        table = service.table(str(row.dataset_id))
        features = reader.from_table(table).table.columns
        intervals = ConformalIntervals.fit(record, features, independent_units(record, table))
        service.cache.put(model_id, _INTERVALS, intervals, 100_000 + intervals.scores.nbytes)
    return intervals


def _out_of_fold(service: Service, row: ModelRow) -> OutOfFold:
    with suppress(NotFound):
        return OutOfFold.from_bytes(service.blob(row.id, OUT_OF_FOLD, "model"))
    # An earlier release kept them with the job alone.
    if row.job_id is not None:
        result = jobs.succeeded(service, jobs.SEARCHES, row.job_id).result or {}
        if row.id in (result.get("model_id"), result.get("tree_id")):
            return record_to_compare(service, row.job_id)
    raise Conflict(
        f"{_NEEDS_JOB}, and this model has none. Post its request to /cv-jobs, and use result.model_id."
    )
