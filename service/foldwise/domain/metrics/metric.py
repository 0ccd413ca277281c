"""What a metric declares about itself."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias, TypeVar

from pydantic import Field

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.schema import Finding, TaskType
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.sample import Sample
from foldwise.domain.metrics.tallies import Tallies

Needs: TypeAlias = Literal["labels", "scores", "probabilities", "numbers"]
Core: TypeAlias = Callable[[Tallies], Floats]
Interval: TypeAlias = tuple[float, float]
# It takes the metric, the rows, the value to build the interval round, and the confidence level.
IntervalMethod: TypeAlias = Callable[["Metric", Sample, float, float], Interval | None]
Part = TypeVar("Part")
# A part of an answer that is left out where it does not apply, so that `null` always means undefined.
Omissible: TypeAlias = Annotated[Part | None, Field(exclude_if=lambda part: part is None)]


@dataclass(frozen=True)
class Metric:
    """A metric's formula and its traits. Other code reads these traits, and never tests the name."""

    name: str
    formula: str
    core: Core
    """Computes one value for each member of the batch. A value that is not finite means undefined."""
    needs: Needs = "labels"
    higher_is_better: bool = True
    bounds: Interval = (0, 1)
    undefined_when: str = "the rows have no weight, or their values are too large"
    needs_positive: bool = False
    """Whether it is defined for two classes only."""
    synonyms: tuple[str, ...] = ()
    interval: IntervalMethod | None = None
    """The closed-form confidence interval that suits it. Without one, the rows are bootstrapped."""
    paired_test: Literal["mcnemar", "delong"] | None = None
    """The test that suits two models on the same rows. Without one, it is the paired bootstrap."""
    by_class: bool = False
    """Whether a small class weighs on it as much as a large one, and so limits what a sample can show."""
    pools_folds: bool = True
    """Whether a job's estimate scores all out-of-fold predictions together, or averages the folds' scores."""
    depends_on_positive: bool = False
    """Whether its value changes with the choice of the positive class."""
    depends_on_costs: bool = False
    row_losses: Callable[[Outcomes], Floats] | None = None
    """For a metric of probabilities: the losses that it is the mean of."""
    robust_alternative: "Metric | None" = None
    """For a metric of squared errors: the metric to quote when a few outliers dominate it."""

    @property
    def task(self) -> TaskType:
        return "regression" if self.needs == "numbers" else "classification"

    @property
    def ranks(self) -> bool:
        """Whether it judges the order of the scores, so that a single row has no value."""
        return self.needs == "scores"

    def undefined(self, where: str = "") -> Finding:
        """Explain a missing value. `where` is a phrase such as " in 2 of 10 folds"."""
        message = f"{self.name} is undefined{where}, because {self.undefined_when}."
        return Finding(code="undefined_metric", message=message)

    def clip(self, value: float) -> float:
        return float(min(max(value, self.bounds[0]), self.bounds[1]))

    def within_bounds(self, low: float, high: float) -> Interval:
        return self.clip(low), self.clip(high)


def defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
