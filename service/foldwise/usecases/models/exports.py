"""Export a model as a document or as code, and import such a document."""

from typing import Literal, TypeAlias

from sqlalchemy import Connection, RowMapping

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.target import Cost, Target
from foldwise.domain.learners.codec import encode_model
from foldwise.domain.learners.model import Model
from foldwise.jobs.model_record import ModelSetup, result_of
from foldwise.render.exports.document import TreeDocument
from foldwise.render.exports.lightgbm import as_lightgbm
from foldwise.render.exports.model_document import ModelDocument, model_as_json, read_model_document
from foldwise.render.exports.tree_model import TreeFormat, export_tree, import_tree
from foldwise.storage import models, resources
from foldwise.storage.models import MODEL, FittedModel, ModelRow
from foldwise.usecases import jobs
from foldwise.usecases.creation import create
from foldwise.usecases.models.records import ModelKind, load_model
from foldwise.usecases.service import Service

ModelFormat: TypeAlias = Literal[TreeFormat, "lightgbm"]


def export_model(service: Service, kind: ModelKind, id: str, format: ModelFormat) -> str:
    row = jobs.succeeded(service, kind, id)
    model = load_model(service, row)
    if format == "lightgbm":
        return as_lightgbm(model)
    if model.tree is not None:
        return export_tree(model, format)
    if format != "json":
        raise InvalidInput(f"The format {format} is for a single tree; export this model as json.")
    document = model_as_json(model, row.request["algorithm"], row.request["params"])
    megabytes = len(document) / 2**20
    too_large = f"This model could not be imported again: its export takes {megabytes:,.1f} MB"
    service.settings.check("max_json_mb", megabytes, too_large)
    return document


def import_model(service: Service, document: TreeDocument | ModelDocument, key: str | None) -> ModelRow:
    model: Model
    if isinstance(document, TreeDocument):
        model, algorithm, params = import_tree(document, service.settings), None, None
    else:
        model = read_model_document(document, service.settings)
        algorithm, params = document.algorithm, document.params
    target = model.target
    setup = ModelSetup(
        algorithm=algorithm,
        params=params,
        target=target.name,
        features=[feature.name for feature in model.features],
        task=target.task,
        classes=list(target.classes) or None,
        positive_label=document.target.positive_label,
        costs=_listed_costs(target),
        threshold=target.threshold,
    )
    request, result, blob = setup.model_dump(mode="json"), result_of(model), encode_model(model)

    def insert(connection: Connection, id: str) -> RowMapping:
        fitted = FittedModel(id, model.kind, request, result, {MODEL: blob})
        models.store(connection, fitted, dataset_id=None, job_id=None)
        return resources.get(connection, "model", id)

    return ModelRow(**create(service, "model", insert, key, [request, result], [blob]))


def _listed_costs(target: Target) -> list[Cost] | None:
    if target.costs is None:
        return None
    return [
        Cost(true=true, predicted=predicted, cost=cost)
        for true, row in zip(target.classes, target.costs.tolist(), strict=True)
        for predicted, cost in zip(target.classes, row, strict=True)
    ]
