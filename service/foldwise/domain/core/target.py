"""The target of a task: its classes, and the rule that turns probabilities into a predicted class."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.errors import InvalidInput, listed, quoted, unknown
from foldwise.domain.core.jit import for_kernel, kernel
from foldwise.domain.core.labels import conventional_positive, match_labels
from foldwise.domain.core.schema import Label, Schema, TaskType

# Probabilities or expected costs this close are a tie, which the earlier class wins.
TIE = 1e-9


class Cost(Schema):
    """The cost of predicting one class when another is true."""

    true: Label
    predicted: Label
    cost: Annotated[float, Field(ge=0, le=1e100)]


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    task: TaskType
    classes: tuple[Label, ...] = ()
    """The sorted class labels. Regression has none."""
    positive: int | None = None
    """The position of the positive class, if there are two classes."""
    costs: Floats | None = None
    """The cost matrix, with a row for each true class and a column for each predicted class."""
    threshold: float | None = None
    """The least score at which the positive class is predicted."""

    def to_json(self) -> dict[str, Any]:
        """Give the stored form. Its keys are part of a released format, and must not change."""
        return {
            "name": self.name,
            "task": self.task,
            "classes": list(self.classes),
            "positive": self.positive,
            "costs": None if self.costs is None else self.costs.tolist(),
            "threshold": self.threshold,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            name=stored["name"],
            task=stored["task"],
            classes=tuple(stored["classes"]),
            positive=stored["positive"],
            costs=None if stored["costs"] is None else np.array(stored["costs"]),
            threshold=stored["threshold"],
        )

    def decide(self, probabilities: Floats) -> Codes:
        """Predict by the threshold, else by the least expected cost, else by the highest probability."""
        if self.threshold is not None and self.positive is not None:
            is_positive = probabilities[:, self.positive] >= self.threshold
            return np.where(is_positive, self.positive, 1 - self.positive).astype(np.int32)
        utility = probabilities
        if self.costs is not None:
            utility = -(probabilities @ self.costs) / (self.costs.max() or 1.0)
        decided = np.empty(len(utility), np.int32)
        _argmax_with_ties(for_kernel(utility, np.float64), decided)
        return decided


@kernel
def _argmax_with_ties(utility: Floats, decided: Codes) -> None:
    """Write each row's first column within `TIE` of its maximum. NumPy is slow along so short an axis."""
    for row in range(len(utility)):
        best = -np.inf
        for k in range(utility.shape[1]):
            best = max(best, utility[row, k])
        first = 0
        for k in range(utility.shape[1] - 1, -1, -1):
            first = k if utility[row, k] >= best - TIE else first
        decided[row] = first


def classification_target(
    name: str,
    classes: tuple[Label, ...],
    codes: Codes,
    *,
    positive_label: Label | None = None,
    costs: Sequence[Cost] | None = None,
    threshold: float | None = None,
) -> Target:
    """Build a target from a request's fields. `codes` gives each row's position in `classes`."""
    if threshold is not None and len(classes) != 2:
        raise InvalidInput(f"threshold is for two classes, not {len(classes)}.")
    if positive_label is not None and len(classes) > 2:
        raise InvalidInput(f"positive_label is for two classes, not {len(classes)}.")
    positive = named_positive(classes, positive_label)
    if positive is None and len(classes) == 2:
        positive = _rarer_class(codes)
    matrix = None if costs is None else cost_matrix(classes, costs)
    return Target(name, "classification", classes, positive, matrix, threshold)


def named_positive(classes: Sequence[Label], positive_label: Label | None) -> int | None:
    """Give the position of the positive class, if the request or the names of the classes say which."""
    if positive_label is None:
        return conventional_positive(classes)
    return class_position(classes, positive_label, "positive_label")


def _rarer_class(codes: Codes) -> int:
    """Give the rarer of the classes 0 and 1, or 1 if they are equally common."""
    return int(2 * np.count_nonzero(codes) <= len(codes))


def class_position(classes: Sequence[Label], label: Label, field: str) -> int:
    """Find the class that a request's `field` names, or refuse the request."""
    if label not in classes:
        (label,) = match_labels([label], classes, field)
    if label not in classes:
        shown = listed(map(quoted, classes))
        raise InvalidInput(f"{field} names {quoted(label)}, which is not one of the classes: {shown}.")
    return classes.index(label)


def class_by_key(classes: Sequence[Label], key: str) -> int:
    """Find the class that the key of a JSON object names. Keys are text, so "1" names the class 1."""
    keys = [label if isinstance(label, str) else json.dumps(label) for label in classes]
    (match,) = match_labels([key], keys, "class_weight")
    if match not in keys:
        raise unknown("class", key, keys)
    return keys.index(str(match))


def cost_matrix(classes: Sequence[Label], costs: Sequence[Cost]) -> Floats:
    """Build the (true, predicted) matrix, in which an error that `costs` does not list costs 1."""
    matrix = 1.0 - np.eye(len(classes))
    seen = set()
    for entry in costs:
        cell = class_position(classes, entry.true, "costs"), class_position(classes, entry.predicted, "costs")
        if cell in seen:
            raise InvalidInput(f"costs lists {quoted(entry.true)} called {quoted(entry.predicted)} twice.")
        seen.add(cell)
        matrix[cell] = entry.cost
    return matrix
