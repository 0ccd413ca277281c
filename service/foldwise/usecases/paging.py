"""Lists, a page at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from foldwise.domain.core.errors import InvalidInput, quoted

Item = TypeVar("Item")
Shown = TypeVar("Shown")


class Page(BaseModel, Generic[Item]):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    items: list[Item]
    next_cursor: str | None

    def map(self, show: Callable[[Item], Shown]) -> "Page[Shown]":
        return Page(items=[show(item) for item in self.items], next_cursor=self.next_cursor)


@dataclass(frozen=True)
class Window:
    limit: int = 100
    cursor: str | None = None

    @property
    def position(self) -> int | None:
        if self.cursor is None:
            return None
        if not (self.cursor.isascii() and self.cursor.isdigit() and len(self.cursor) < 19):
            raise InvalidInput(
                f"cursor must be the next_cursor of an earlier page, not {quoted(self.cursor)}."
            )
        return int(self.cursor)

    def of(self, total: int) -> tuple[range, str | None]:
        """The positions to show of a list that never changes, and the next cursor."""
        start = min(self.position or 0, total)
        stop = min(start + self.limit, total)
        return range(start, stop), str(stop) if stop < total else None
