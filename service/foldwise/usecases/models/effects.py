"""How a stored model's mean prediction moves with one feature."""

from typing import Annotated

import numpy as np
from pydantic import Field

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.errors import InvalidInput, unknown
from foldwise.domain.core.schema import Schema, Text
from foldwise.domain.core.table import Table, columns_at
from foldwise.domain.inspection.partial_dependence import Effect, feature_grid, partial_dependence
from foldwise.domain.learners.model import Model
from foldwise.ingest.inputs import InputReader
from foldwise.jobs.model_record import read_rows
from foldwise.render.plots import ImageFormat
from foldwise.storage.models import ROWS, ModelRow
from foldwise.usecases import jobs
from foldwise.usecases.models.records import load_model
from foldwise.usecases.service import Service

_MAX_AVERAGED_ROWS = 2_000


class EffectQuery(Schema):
    feature: Annotated[Text, Field(json_schema_extra={"example": "petal length (cm)"})]
    dataset_id: Text | None = None
    """The rows to average over. Default: those that the model learned from."""
    points: Annotated[int, Field(ge=2, le=200)] = 20
    """The most values of a number or a date to try."""


def get_effect(service: Service, id: str, query: EffectQuery) -> Effect:
    row = jobs.succeeded(service, jobs.MODELS, id)
    return model_effect(service, row, load_model(service, row), query)


def draw_effect(service: Service, id: str, query: EffectQuery, format: ImageFormat) -> bytes:
    # Importing matplotlib takes a while, so it waits for the first plot.
    from foldwise.render.plots.canvas import image
    from foldwise.render.plots.effect import effect_plot

    return image(effect_plot(get_effect(service, id, query)), format)


def model_effect(
    service: Service, row: ModelRow, model: Model, query: EffectQuery, max_rows: int = _MAX_AVERAGED_ROWS
) -> Effect:
    by_name = {feature.name: feature for feature in model.features}
    if query.feature not in by_name:
        raise unknown("feature", query.feature, by_name)
    source, rows, weights = _rows_to_average(service, row, query.dataset_id, max_rows)
    # A feature that the model never reads has a flat curve, which is an answer too.
    names = {query.feature, *(model.features[position].name for position in model.used_features)}
    reader = InputReader([feature for feature in model.features if feature.name in names], names)
    table = reader.from_table(Table(columns_at(source.columns, rows), len(rows))).table
    column = table.column(query.feature)
    grid = feature_grid(column, query.points)
    means = partial_dependence(model, table, column, grid, weights, service.settings.threads)

    target = model.target
    shown = slice(None) if target.positive is None else slice(target.positive, target.positive + 1)
    means = means[:, shown]
    return Effect(
        feature=column.name,
        type=column.type,
        target=target.name,
        values=[label for label in map(column.label, grid) if label is not None],
        predictions=(means[:, 0] if means.shape[1] == 1 else means).tolist(),
        classes=list(target.classes[shown]) or None,
        n_rows=len(rows),
    )


def _rows_to_average(
    service: Service, row: ModelRow, dataset_id: str | None, max_rows: int
) -> tuple[Table, Rows, Floats | None]:
    weights = None
    if dataset_id is not None:
        table = service.table(dataset_id)
        rows = np.arange(table.n_rows, dtype=np.int32)
    elif row.dataset_id is not None:
        table = service.table(row.dataset_id)
        rows = read_rows(service.blob(row.id, ROWS, "model")).train
        if row.request["weight"] is not None:
            weights = table.column(row.request["weight"]).values
            rows = rows[weights[rows] > 0]
    else:
        raise InvalidInput("An imported model has no training rows to average over, so give dataset_id.")
    if len(rows) > max_rows:
        rows = np.random.default_rng(0).choice(rows, max_rows, replace=False)
    return table, rows, None if weights is None else weights[rows]
