"""A model as the bytes that are stored."""

from foldwise.domain.core.archive import from_archive, to_archive
from foldwise.domain.core.target import Target
from foldwise.domain.learners.model import Model, ModelState
from foldwise.domain.learners.preprocessing.model import STEPS_KEY, PreprocessedModel
from foldwise.domain.learners.preprocessing.steps import Steps
from foldwise.domain.learners.registry import find_model_type
from foldwise.domain.trees.tree import Feature


def encode_model(model: Model) -> bytes:
    state = model.to_state()
    features = [(feature.name, feature.type, feature.categories, feature.fill) for feature in state.features]
    return to_archive({"features": features, "target": state.target.to_json(), **state.options}, state.arrays)


def decode_model(kind: str, stored: bytes) -> Model:
    options, arrays = from_archive(stored)
    features = tuple(
        Feature(name, column_type, tuple(categories), fill)
        for name, column_type, categories, fill in options.pop("features")
    )
    target = Target.from_json(options.pop("target"))
    return model_from_state(kind, ModelState(features, target, options, arrays))


def model_from_state(kind: str, state: ModelState) -> Model:
    options = dict(state.options)
    steps = options.pop(STEPS_KEY, None)
    model = find_model_type(kind).from_state(state._replace(options=options))
    return model if steps is None else PreprocessedModel(model, Steps.model_validate(steps))
