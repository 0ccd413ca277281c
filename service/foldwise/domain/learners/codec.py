"""A model as the bytes that are stored."""

from dataclasses import asdict

from foldwise.domain.core.archive import from_archive, to_archive
from foldwise.domain.core.target import Target
from foldwise.domain.learners.model import Model, ModelState
from foldwise.domain.learners.registry import find_model_type
from foldwise.domain.trees.tree import Feature


def encode_model(model: Model) -> bytes:
    state = model.to_state()
    features = [(feature.name, feature.type, feature.categories, feature.fill) for feature in state.features]
    return to_archive({"features": features, "target": asdict(state.target), **state.options}, state.arrays)


def decode_model(kind: str, stored: bytes) -> Model:
    options, arrays = from_archive(stored)
    features = tuple(
        Feature(name, column_type, tuple(categories), fill)
        for name, column_type, categories, fill in options.pop("features")
    )
    target = Target.from_json(options.pop("target"))
    return find_model_type(kind).from_state(ModelState(features, target, options, arrays))
