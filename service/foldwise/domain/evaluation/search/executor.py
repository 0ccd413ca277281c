"""What a search needs from whatever runs it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

from foldwise.domain.core.arrays import Arrays
from foldwise.domain.tasks.task import Task

Unit = TypeVar("Unit")


class Executor(Protocol):
    @property
    def threads(self) -> int:
        """The cores that work done outside `map`, such as the final refit, may use."""

    def map(self, work: Callable[[Task, Unit], Arrays], units: Iterable[Unit]) -> Iterator[Arrays]:
        """Yield `work(task, unit)` for each unit, in order, running only a few units ahead of the reader.

        `work` is a pure, module-level function. A job makes the same calls with the same units each time
        it runs, so (number of the call, number of the unit) names a result in a checkpoint.
        """

    def report(self, done: int, total: int) -> None:
        """Say how many fits have ended. Cheap enough to call after every unit."""
