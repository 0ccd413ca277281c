"""Read a stored model: its record for users, and the model itself."""

from typing import TypeAlias

from foldwise.domain.learners.codec import decode_model
from foldwise.domain.learners.model import Model
from foldwise.domain.trees.params import TreeParams
from foldwise.domain.trees.tree import Tree
from foldwise.jobs.model_record import ModelResult, ModelSetup
from foldwise.storage.models import MODEL, ModelRow
from foldwise.usecases import jobs
from foldwise.usecases.service import Service

# `jobs.MODELS` finds any model, and `jobs.TREES` only a single tree.
ModelKind: TypeAlias = jobs.TrackedKind[ModelRow]
# A tree of about 1,500 nodes. The server exports or evaluates a model up to this size by itself.
_SMALL_MODEL_BYTES = 128 * 1024


class StoredModel(ModelResult, ModelSetup, jobs.JobState):
    """The state of the fit, the request with its defaults filled in, and the model once it is fitted."""

    job_id: str | None
    """The search that this model came from, while that search exists."""


class StoredTree(StoredModel):
    """The state of the fit, the request with its defaults filled in, and the tree once it is fitted."""

    params: TreeParams | None = None


def describe_model(row: ModelRow) -> StoredModel:
    return StoredModel.model_validate(_fields(row))


def describe_tree(row: ModelRow) -> StoredTree:
    return StoredTree.model_validate(_fields(row))


def load_model(service: Service, row: ModelRow) -> Model:
    service.require_worker_if_larger("model", row.id, MODEL, _SMALL_MODEL_BYTES)
    return decode_model(row.kind, service.blob(row.id, MODEL, "model"))


def load_tree(service: Service, id: str) -> Tree:
    tree = load_model(service, jobs.succeeded(service, jobs.TREES, id)).tree
    assert tree is not None
    return tree


def _fields(row: ModelRow) -> dict[str, object]:
    setup = {field: row.request[field] for field in row.request.keys() & ModelSetup.model_fields.keys()}
    result = row.result or {"warnings": []}
    warnings = [*setup["warnings"], *result["warnings"]]
    return jobs.state_of(row) | setup | result | {"warnings": warnings, "job_id": row.job_id}
