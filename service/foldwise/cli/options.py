"""Turn the options of the command line into the fields of a request."""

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
    """Parse the text as JSON, or return it as it is if it is not JSON."""
    text = text.strip()
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(text)
    return float(text) if re.fullmatch(_NUMBER, text) else _PYTHON_WORDS.get(text, text)


def request_of(named: dict[str, Any], entries: Sequence[str]) -> dict[str, Any]:
    """Merge the fields that have their own option with those of --set, and refuse one given twice."""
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
