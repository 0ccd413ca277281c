"""Format numbers and parameters for messages, plots, the report and the terminal."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

_UNDEFINED = "undefined"
_ROUNDING = 1e-9


def number(value: float | None, digits: int = 3) -> str:
    """Format a number as `0.815`, `12.3`, `39,012`, `1.52 billion` or `1.20e-07`."""
    if value is None:
        return _UNDEFINED
    if 1e7 <= abs(value) < 1e12:
        unit, word = (1e9, "billion") if abs(value) >= 1e9 else (1e6, "million")
        return f"{number(value / unit, digits)} {word}"
    if 10 ** (digits - 1) - 0.5 <= abs(value) < 1e7:
        return f"{value:,.0f}"
    shown = f"{value:#.{digits}g}" if value else "0"
    is_falsely_perfect = float(shown) == 1 and value < 1 - _ROUNDING
    return number(value, digits + 1) if is_falsely_perfect else shown


def percent(share: float) -> str:
    """Format a share as `64%`. A share below 1 is never rounded up to `100%`."""
    return f"{min(share, 0.99) if share < 1 - _ROUNDING else share:.0%}"


def span(interval: Sequence[float] | None) -> str:
    return _UNDEFINED if interval is None else " to ".join(map(number, interval))


def apart_from(value: float | None, limits: Sequence[float | None]) -> str:
    """Format a value with enough digits to tell it from a limit that it just misses."""
    others = [limit for limit in limits if limit is not None and limit != value]
    enough = (n for n in range(4, 17) if all(number(value, n) != number(limit, n) for limit in others))
    return number(value, next(enough, 17))


def counted(count: float, noun: str, plural: str = "") -> str:
    """Format a count as `1 row`, `1,460 rows` or, where rows were divided among branches, `2.5 rows`."""
    digits = f"{count:,.1f}".removesuffix(".0")
    return f"{digits} {noun if digits == '1' else plural or noun + 's'}"


def setting(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def settings(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={setting(value)}" for name, value in params.items()) or "the defaults"


def bounds(low: float | None, high: float | None) -> str:
    limits = {"at least": low, "at most": high}
    return " and ".join(f"{word} {limit:.15g}" for word, limit in limits.items() if limit is not None)
