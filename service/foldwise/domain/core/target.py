"""What is predicted, and how probabilities become a decision."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.errors import InvalidInput, listed, quoted, unknown
from foldwise.domain.core.jit import for_kernel, kernel
from foldwise.domain.core.schema import Label, Schema, TaskType

# Probabilities or expected costs this close are a tie, which the earlier class wins.
TIE = 1e-9

_NEGATIVE_WORDS = {"1": ("0", "-1"), "true": ("false",), "yes": ("no",)}


class Cost(Schema):
    true: Label
    predicted: Label
    cost: Annotated[float, Field(ge=0, le=1e100)]


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    task: TaskType
    classes: tuple[Label, ...] = ()
    positive: int | None = None
    """The position of the positive class, if there are two."""
    costs: Floats | None = None
    """(true, predicted)."""
    threshold: float | None = None

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        costs = None if fields["costs"] is None else np.array(fields["costs"])
        return cls(**{**fields, "classes": tuple(fields["classes"]), "costs": costs})

    def decide(self, probabilities: Floats) -> Codes:
        if self.threshold is not None and self.positive is not None:
            is_positive = probabilities[:, self.positive] >= self.threshold
            return np.where(is_positive, self.positive, 1 - self.positive).astype(np.int32)
        merit = probabilities
        if self.costs is not None:
            merit = -(probabilities @ self.costs) / (self.costs.max() or 1.0)
        decided = np.empty(len(merit), np.int32)
        _first_best(for_kernel(merit, np.float64), decided)
        return decided


@kernel
def _first_best(merit: Floats, decided: Codes) -> None:
    """NumPy is slow along an axis as short as two classes."""
    for row in range(len(merit)):
        best, first = -np.inf, 0
        for k in range(merit.shape[1]):
            best = max(best, merit[row, k])
        for k in range(merit.shape[1] - 1, -1, -1):
            first = k if merit[row, k] >= best - TIE else first
        decided[row] = first


def class_position(classes: Sequence[Label], label: Label, field: str) -> int:
    if label not in classes:
        shown = listed(map(quoted, classes))
        raise InvalidInput(f"{field} names {quoted(label)}, which is not one of the classes: {shown}.")
    return classes.index(label)


def class_by_key(classes: Sequence[Label], key: str) -> int:
    """The keys of a JSON object are text, so "1" names the class 1."""
    keys = [label if isinstance(label, str) else json.dumps(label) for label in classes]
    if key not in keys:
        raise unknown("class", key, keys)
    return keys.index(key)


def conventional_positive(classes: Sequence[Label]) -> int | None:
    """The position of 1, true or yes where the other class is 0 or -1, false or no."""
    words = [str(label).lower() for label in classes]
    if len(words) != 2:
        return None
    return next((i for i in (1, 0) if words[1 - i] in _NEGATIVE_WORDS.get(words[i], ())), None)


def rarer_class(codes: Codes) -> int:
    """Of two. A tie goes to the later."""
    return int(2 * np.count_nonzero(codes) <= len(codes))


def cost_matrix(classes: Sequence[Label], costs: Sequence[Cost]) -> Floats:
    matrix = 1.0 - np.eye(len(classes))
    seen = set()
    for entry in costs:
        cell = class_position(classes, entry.true, "costs"), class_position(classes, entry.predicted, "costs")
        if cell in seen:
            raise InvalidInput(f"costs lists {quoted(entry.true)} called {quoted(entry.predicted)} twice.")
        seen.add(cell)
        matrix[cell] = entry.cost
    return matrix
