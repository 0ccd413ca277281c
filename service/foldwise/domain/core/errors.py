"""Every refusal that a user can meet. Each message is one sentence: the cause and, if known, the mend."""

import json
from collections.abc import Iterable
from difflib import get_close_matches


class FoldwiseError(Exception):
    pass


class InvalidInput(FoldwiseError):
    pass


class LimitExceeded(FoldwiseError):
    """The request asks for more work or memory than a setting allows."""


class TooLarge(LimitExceeded):
    """The body itself is past a limit."""


class NotFound(FoldwiseError):
    pass


class Conflict(FoldwiseError):
    pass


class Busy(LimitExceeded):
    """The same request may succeed later."""


def quoted(value: object) -> str:
    """A user's value as it appears in a message: on one line, and short."""
    text = json.dumps(value, ensure_ascii=False, default=str).encode(errors="backslashreplace").decode()
    return text if len(text) <= 80 else f"{text[:78]}…{text[-1]}"


def listed(names: Iterable[str], most: int = 10) -> str:
    """`a, b, c and 2 more`"""
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def unknown(kind: str, name: str, known: Iterable[str]) -> InvalidInput:
    """`No column "survived". Did you mean "Survived"?`"""
    by_folded = {option.casefold(): option for option in known}
    message = f"No {kind} {quoted(name)}."
    if close := get_close_matches(name[:200].casefold(), by_folded, n=1):
        return InvalidInput(f"{message} Did you mean {quoted(by_folded[close[0]])}?")
    if 0 < len(by_folded) <= 15:
        return InvalidInput(f"{message} Choose from {', '.join(map(quoted, by_folded.values()))}.")
    return InvalidInput(message)
