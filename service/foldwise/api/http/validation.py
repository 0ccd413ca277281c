"""Say in one sentence what pydantic found wrong."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias, get_args

from pydantic import BaseModel

from foldwise.domain.core.errors import InvalidInput, quoted, unknown

Error: TypeAlias = Mapping[str, Any]
Path: TypeAlias = tuple[str | int, ...]

_OBJECT_EXPECTED = {"model_type", "model_attributes_type", "dict_type"}


def field_name(path: Path) -> str:
    """Spell a path as in `grid.max_depth[2]`."""
    steps = (
        f".{step}" if isinstance(step, str) and re.fullmatch(r"\w{1,80}", step) else f"[{quoted(step)}]"
        for step in path
    )
    return "".join(steps).removeprefix(".") or "The body"


def explain(errors: Sequence[Error], data: object, annotation: object) -> InvalidInput:
    """`annotation` is the type that `data` was read as."""
    # A misspelt field is also a missing one, and the spelling is the cause.
    first = next((error for error in errors[:100] if error["type"] == "extra_forbidden"), errors[0])
    if first["type"] == "extra_forbidden":
        return _unknown_field(first, data, annotation)
    # A union reports a failure for each of its members. The deepest one is most likely the one meant.
    start = _path(first, data)
    alternatives = [error for error in errors[:100] if _path(error, data)[: len(start)] == start]
    error = max(
        alternatives, key=lambda error: (len(_path(error, data)), not error["type"].endswith("_type"))
    )
    path = _path(error, data)
    name = field_name(path)
    match error["type"]:
        case "missing":
            return InvalidInput(f"{name} is required.")
        case "literal_error" if isinstance(error["input"], str):
            return unknown(name, error["input"], _options(error["ctx"]["expected"]))
        case "value_error":
            return InvalidInput(f"{name} is not valid: {str(error['ctx']['error']).removesuffix('.')}.")
    if error["type"].endswith("_type"):
        kinds = dict.fromkeys(_expected(other) for other in alternatives if _path(other, data) == path)
        return InvalidInput(f"{name} should be {' or '.join(kinds)}, not {quoted(error['input'])}.")
    _, should, demand = error["msg"].replace(" after validation", "").partition(" should ")
    if not should:
        return InvalidInput(f"{name} is not valid: {error['msg'].removesuffix('.')}.")
    given = "" if ", not " in demand else f", not {quoted(error['input'])}"
    return InvalidInput(f"{name} should {demand.split(', unable')[0]}{given}.")


def _path(error: Error, data: Any) -> Path:
    """The error's place in the data, without the names that pydantic gives to a union's members."""
    path = []
    for step in error["loc"]:
        if (isinstance(data, Mapping) and step in data) or (
            isinstance(data, list) and isinstance(step, int) and step < len(data)
        ):
            path.append(step)
            data = data[step]
    return (*path, *error["loc"][-1:]) if error["type"] == "missing" else tuple(path)


def _expected(error: Error) -> str:
    if error["type"] in _OBJECT_EXPECTED:
        return "an object"
    return (
        str(error["msg"])
        .removeprefix("Input should be ")
        .replace("a valid integer", "an integer")
        .replace("valid ", "")
    )


def _options(listed: str) -> list[str]:
    return re.findall(r"'([^']*)'", listed)


def _unknown_field(error: Error, data: object, annotation: object) -> InvalidInput:
    *steps, name = error["loc"]
    models = list(_models_in(annotation))
    for step in steps:
        fields = [model.model_fields[step] for model in models if step in model.model_fields]
        inside = [model for field in fields for model in _models_in(field.annotation)]
        models = inside or [model for model in models if _is_named(model, step)] or models
    parent = _path(error, data)[:-1]
    known = {field for model in models for field in model.model_fields} - {name}
    return unknown(f"{field_name(parent)} field" if parent else "field", name, sorted(known))


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _is_named(model: type[BaseModel], member: object) -> bool:
    """Whether `member` is pydantic's name for this model in a union, which is its class or its tag."""
    return member == model.__name__ or any(
        member in get_args(f.annotation) for f in model.model_fields.values()
    )
