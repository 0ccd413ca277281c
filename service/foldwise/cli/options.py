"""From the short forms of the command line to the fields of a request."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import orjson

from foldwise.domain.core.errors import InvalidInput, quoted

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?"
_REQUIREMENT = re.compile(rf"\s*(ci:)?\s*(\w+)\s*([<>]=)\s*({_NUMBER})\s*")
_PYTHON_WORDS = {"None": None, "True": True, "False": False}


def pairs(option: str, entries: Sequence[str]) -> list[tuple[str, str]]:
    parted = [entry.partition("=") for entry in entries]
    for entry, (name, _, text) in zip(entries, parted, strict=True):
        if not name.strip() or not text:
            raise InvalidInput(f"{option} {quoted(entry)} should be NAME=VALUE.")
    return [(name.strip(), text) for name, _, text in parted]


def value_of(text: str) -> Any:
    """JSON where it is that, and else the text itself."""
    text = text.strip()
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(text)
    return float(text) if re.fullmatch(_NUMBER, text) else _PYTHON_WORDS.get(text, text)


def request_of(named: dict[str, Any], entries: Sequence[str]) -> dict[str, Any]:
    """The fields that have an option of their own, and those of --set. Neither may silently undo another."""
    request = {name: value for name, value in named.items() if value not in (None, [], {})}
    for name, text in pairs("--set", entries):
        if name in request or name == "dataset_id":
            raise InvalidInput(f"--set gives {quoted(name)} a second time; give it once.")
        request[name] = value_of(text)
    return request


def grid_of(entries: Sequence[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for name, text in pairs("--grid", entries):
        values = value_of(f"[{text}]")
        grid.setdefault(name, []).extend(
            values if isinstance(values, list) else map(value_of, text.split(","))
        )
    return grid


def requirement_of(text: str) -> dict[str, Any]:
    if not (match := _REQUIREMENT.fullmatch(text)):
        raise InvalidInput(
            f"--require {quoted(text)} should be such as 'accuracy>=0.8' or 'rmse<=40000', in quotes."
        )
    on_interval, metric, sign, bound = match.groups()
    return {
        "metric": metric,
        "min" if sign == ">=" else "max": float(bound),
        "on": "ci" if on_interval else "value",
    }
