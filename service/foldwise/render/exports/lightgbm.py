"""A `lightgbm` model as LightGBM's own text, with how to build its input and read its output."""

from typing import Any

import orjson

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.learners.lightgbm.model import LightGbmModel
from foldwise.domain.learners.model import Model
from foldwise.domain.learners.preprocessing.model import without_steps
from foldwise.domain.tasks.derived_columns import DerivedColumn
from foldwise.domain.trees.tree import Feature
from foldwise.render.exports.document import target_entry


def as_lightgbm(stored: Model) -> str:
    """docs/learners.md describes the fields."""
    model, steps = without_steps(stored)
    if not isinstance(model, LightGbmModel):
        raise InvalidInput("The format lightgbm is for a lightgbm model; export this model as json.")
    if not model.text:
        raise InvalidInput("This model saw only one class, so it has no LightGBM trees; export it as json.")
    target, decoder = model.target, model.decoder
    output: dict[str, Any] = {"add": decoder.scale.centre, "multiply_by": decoder.scale.unit}
    if target.classes:
        classes = [target.classes[position] for position in decoder.classes]
        # For two classes LightGBM gives only the probability of the second.
        output = {"probabilities_of": classes[1:] if len(classes) == 2 else classes}
    if steps.outputs:
        output["then"] = [step.model_dump() for step in steps.outputs]
    derived = {column.name: column for column in steps.columns}
    units = model.encoder.units.tolist()
    columns = [
        _column(feature, unit, derived.get(feature.name))
        for feature, unit in zip(model.features, units, strict=True)
    ]
    document = {
        "model": model.text,
        "columns": columns,
        "output": output,
        "target": target_entry(target).model_dump(exclude_defaults=True),
    }
    return orjson.dumps(document).decode()


def _column(feature: Feature, unit: float, derived: DerivedColumn | None) -> dict[str, Any]:
    column: dict[str, Any] = {"name": feature.name, "type": feature.type}
    if derived is not None and derived.kind == "rank":
        column |= {"type": "ordinal", "categories": derived.order}
    elif derived is not None:
        column |= {"date_part": derived.kind, "of": derived.source}
    if feature.type == "categorical":
        column["categories"] = feature.categories
    if feature.fill is not None:
        column["fill"] = feature.fill
    if unit != 1:
        column["divide_by"] = unit
    return column
