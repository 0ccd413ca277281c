"""Stored models. One that a user asked for has a job that fits it; the others are stored already fitted."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, insert, select, update

from foldwise.storage import resources
from foldwise.storage.database import Now
from foldwise.storage.resources import Record, Tracked
from foldwise.storage.schema import models

# The names of a model's blobs: the model itself, and the rows that it was trained and tested on.
MODEL = "model"
ROWS = "rows"
# The least and greatest training value of each feature, as JSON.
RANGES = "ranges"
# A search's winner that predicts numbers keeps its out-of-fold predictions, for prediction intervals.
OUT_OF_FOLD = "out_of_fold"


@dataclass(frozen=True)
class ModelRow(Tracked):
    kind: str
    """The class of the model, by which its blob is read."""
    job_id: str | None
    """The search that it came from."""
    fit_id: str | None
    """The job that fits it."""

    @property
    def working_job(self) -> str | None:
        return self.fit_id


@dataclass(frozen=True)
class FittedModel:
    """What is stored of a model once it is fitted."""

    id: str
    kind: str
    request: Record
    result: Record
    blobs: Mapping[str, bytes]


def add_unfitted(
    connection: Connection,
    id: str,
    kind: str,
    request: Record,
    sources: Mapping[str, str | None],
    likely_seconds: float | None = None,
) -> None:
    """Also queues the job that will fit it. `sources` has its `dataset_id` and `split_id`."""
    fit_id = resources.new_id("fit")
    job = {"kind": "fit", "status": "queued", "request": {"model_id": id}, "seconds_left": likely_seconds}
    resources.add(connection, "fit", fit_id, {**job, **sources})
    resources.add(connection, "model", id, {"kind": kind, "request": request, "fit_id": fit_id, **sources})


def store(connection: Connection, model: FittedModel, dataset_id: str | None, job_id: str | None) -> None:
    """Complete the row that `add_unfitted` made, or else add a whole one."""
    fitted = {"kind": model.kind, "result": model.result}
    is_this_model = models.c.id == model.id
    if (request := connection.scalar(select(models.c.request).where(is_this_model))) is not None:
        # `auto` knows its algorithm and parameters only once it has been fitted.
        chosen = {field: model.request[field] for field in ("algorithm", "params")}
        connection.execute(update(models).where(is_this_model), fitted | {"request": request | chosen})
    else:
        origin = {"id": model.id, "request": model.request, "dataset_id": dataset_id, "job_id": job_id}
        connection.execute(insert(models).values(created_at=Now()), origin | fitted)
    resources.add_blobs(connection, "model", model.id, model.blobs)
