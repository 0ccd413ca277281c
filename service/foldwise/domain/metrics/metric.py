"""What a metric declares about itself."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias, TypeVar

from pydantic import Field

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.schema import Finding, TaskType
from foldwise.domain.metrics.tallies import Tallies

Needs: TypeAlias = Literal["labels", "scores", "probabilities", "numbers"]
Core: TypeAlias = Callable[[Tallies], Floats]
Interval: TypeAlias = tuple[float, float]
Part = TypeVar("Part")
# A part of an answer that is left out where it does not apply, so that `null` always means undefined.
Omissible: TypeAlias = Annotated[Part | None, Field(exclude_if=lambda part: part is None)]


@dataclass(frozen=True)
class Metric:
    name: str
    formula: str
    core: Core
    """One value for each member of the batch; anything that is not finite means undefined."""
    needs: Needs = "labels"
    higher_is_better: bool = True
    bounds: Interval = (0, 1)
    undefined_when: str = "the rows have no weight, or their values are too large"
    needs_positive: bool = False
    synonyms: tuple[str, ...] = ()

    @property
    def task(self) -> TaskType:
        return "regression" if self.needs == "numbers" else "classification"

    @property
    def ranks(self) -> bool:
        return self.needs == "scores"

    @property
    def counts_rows(self) -> bool:
        """Without weights it is a share of the rows, and so binomial."""
        return self.name in ("accuracy", "error_rate")

    def undefined(self, where: str = "") -> Finding:
        """`where` is such as " in 2 of 10 folds"."""
        message = f"{self.name} is undefined{where}, because {self.undefined_when}."
        return Finding(code="undefined_metric", message=message)

    def within_bounds(self, low: float, high: float) -> Interval:
        return float(max(low, self.bounds[0])), float(min(high, self.bounds[1]))


def defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
