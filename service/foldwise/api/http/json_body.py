"""Parse and validate a JSON body."""

import codecs
import json
import math
import re
from typing import Any, TypeVar

import numpy as np
import orjson
from pydantic import BaseModel, ValidationError

from foldwise.api.http.validation import Path, explain, field_name
from foldwise.domain.core.errors import InvalidInput, TooLarge
from foldwise.domain.core.limits import Limits
from foldwise.settings import MB

Body = TypeVar("Body", bound=BaseModel)

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_STEPS = np.zeros(256, np.int8)
_DEPTH_STEPS[list(b"[{")], _DEPTH_STEPS[list(b"]}")] = 1, -1
_SURROGATE = re.compile("[\ud800-\udfff]")


def check_size(limits: Limits, limit: str, size: int) -> None:
    limits.check(limit, size / MB, f"The body has at least {size / MB:,.4g} MB", TooLarge)


def parse_json(body: bytes, limits: Limits) -> Any:
    check_size(limits, "max_json_mb", len(body))
    if body.count(b"[") + body.count(b"{") > limits.max_json_depth:
        depth = _depth(body)
        limits.check("max_json_depth", depth, f"The JSON body is nested {depth:,} levels deep")
    body = body.removeprefix(codecs.BOM_UTF8)
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidInput(
            _bad_value(body) or f"The body is not valid JSON: {error.msg} at {place}."
        ) from None


def validated(model: type[Body], data: object) -> Body:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise explain(error.errors(include_url=False), data, model) from None


def _depth(body: bytes) -> int:
    """The nesting depth is measured on the bytes, before any object is built."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    in_text = np.logical_xor.accumulate(marks == ord('"'))
    return int(_DEPTH_STEPS[marks[~in_text]].cumsum(dtype=np.int32).max(initial=0))


def _bad_value(body: bytes) -> str | None:
    """orjson gives only a position. The standard parser lets such values in, so their field can be named."""
    try:
        pending: list[tuple[Path, Any]] = [((), json.loads(body, parse_int=float))]
    except ValueError:
        return None
    while pending:
        path, value = pending.pop()
        if isinstance(value, float) and not math.isfinite(value):
            return f"{field_name(path)} should be a finite number, not NaN, Infinity or one past 1e308."
        if any(isinstance(text, str) and _SURROGATE.search(text) for text in (value, *path[-1:])):
            return f"{field_name(path)} holds a lone surrogate, which is not Unicode text."
        if isinstance(value, dict | list):
            children = value.items() if isinstance(value, dict) else enumerate(value)
            pending.extend(reversed([((*path, step), child) for step, child in children]))
    return None
