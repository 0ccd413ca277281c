"""The errors that users see. A message names the cause and, where it is known, how to fix it."""

import json
from collections.abc import Iterable
from difflib import get_close_matches

from foldwise.domain.core.arrays import Rows


class FoldwiseError(Exception):
    pass


class InvalidInput(FoldwiseError):
    pass


class LimitExceeded(FoldwiseError):
    """The request asks for more work or memory than a setting allows."""


class TooLarge(LimitExceeded):
    """The request's body is larger than a limit allows."""


class NotFound(FoldwiseError):
    pass


class Conflict(FoldwiseError):
    pass


class Busy(LimitExceeded):
    """The same request may succeed later."""


def quoted(value: object) -> str:
    """Quote a user's value for a message, on one line and cut to 80 characters."""
    text = json.dumps(value, ensure_ascii=False, default=str).encode(errors="backslashreplace").decode()
    return text if len(text) <= 80 else f"{text[:78]}…{text[-1]}"


def listed(names: Iterable[str], most: int = 10) -> str:
    """Join names for a message, as in `a, b, c and 2 more`."""
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def refuse_rows(rows: Rows, fault: str) -> None:
    """Raise an error such as `y_pred is missing in row 3 and 2 more.`, unless `rows` is empty."""
    if len(rows):
        others = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
        raise InvalidInput(f"{fault} in row {rows[0]}{others}.")


def unknown(kind: str, name: str, known: Iterable[str]) -> InvalidInput:
    """Build an error such as `No column "survived". Did you mean "Survived"?`."""
    by_folded = {option.casefold(): option for option in known}
    message = f"No {kind} {quoted(name)}."
    if close := get_close_matches(name[:200].casefold(), by_folded, n=1):
        return InvalidInput(f"{message} Did you mean {quoted(by_folded[close[0]])}?")
    if 0 < len(by_folded) <= 15:
        return InvalidInput(f"{message} Choose from {', '.join(map(quoted, by_folded.values()))}.")
    return InvalidInput(message)
