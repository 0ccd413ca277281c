"""From the labels in a request to one sorted list of classes."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from foldwise.domain.core.arrays import Codes
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import MAX_EXACT_INTEGER, Label
from foldwise.domain.core.table import Column, plain_number
from foldwise.domain.core.target import class_position, conventional_positive
from foldwise.domain.metrics.inputs.requests import ClassesRequest

_COUNTERPARTS: dict[str, str] = {"0": "1", "-1": "1", "1": "0", "false": "true", "no": "yes"}
_COUNTERPARTS |= {"true": "false", "yes": "no"}


class Labelled(NamedTuple):
    """An array as its distinct labels, and each row's position among them."""

    field: str
    labels: list[Label]
    codes: Codes

    @classmethod
    def of(cls, column: Column, limits: Limits) -> Self:
        low, high = column.values.min(), column.values.max()
        if max(-low, high) >= MAX_EXACT_INTEGER:
            raise InvalidInput(f"{column.name} has numbers of 2^53 or more; send such labels as text.")
        offsets = (column.values - low).astype(np.int32) if high - low < 2**20 else None
        if offsets is not None and low.is_integer() and np.array_equal(offsets + low, column.values):
            # Whole numbers and categories are counted, which is far quicker than sorting them.
            occurs = np.bincount(offsets) > 0
            distinct, codes = np.flatnonzero(occurs) + low, (occurs.cumsum(dtype=np.int32) - 1).take(offsets)
        else:
            distinct, positions = np.unique(column.values, return_inverse=True)
            codes = positions.astype(np.int32)
        limits.check("max_classes", len(distinct), f"{column.name} has {len(distinct):,} different labels")
        return cls(column.name, [label for label in map(column.label, distinct) if label is not None], codes)

    def among(self, classes: Sequence[Label]) -> Codes:
        positions = [class_position(classes, label, self.field) for label in self.labels]
        return np.array(positions, dtype=np.int32).take(self.codes)


def settle_classes(
    truth: Labelled, predicted: Sequence[Labelled], request: ClassesRequest, limits: Limits
) -> tuple[Label, ...]:
    for other in predicted:
        _check_alike(truth, other.field, other.labels)
        _check_not_scores(truth, other)
    if request.classes is not None:
        _check_alike(truth, "classes", request.classes)
        if len(set(request.classes)) < len(request.classes):
            raise InvalidInput("classes lists a class twice.")
    others = request.classes or [label for other in predicted for label in other.labels]
    found = set(others) if request.classes else {*truth.labels, *others}
    if len(found) == 1:
        found |= _absent_class(truth, request.positive_label)
    limits.check("max_classes", len(found), f"There are {len(found):,} classes")
    # true and 1 are one class, which is written as the truth writes it.
    as_booleans = isinstance(truth.labels[0], bool) and found <= {0, 1}
    return tuple(sorted(bool(label) if as_booleans else _plain(label) for label in found))


def positive_class(classes: Sequence[Label], label: Label | None) -> int | None:
    return (
        conventional_positive(classes) if label is None else class_position(classes, label, "positive_label")
    )


def _plain(label: Label) -> Label:
    return label if isinstance(label, str) else plain_number(label)


def _absent_class(truth: Labelled, positive_label: Label | None) -> set[Label]:
    """Rows that are all 0 still belong to a problem of 0 and 1."""
    (only,) = truth.labels
    if positive_label is not None and positive_label != only:
        _check_alike(truth, "positive_label", [positive_label])
        return {positive_label}
    other = _COUNTERPARTS.get(str(only).lower())
    if other is None:
        return set()
    return {other} if isinstance(only, str) else {int(other in ("1", "true"))}


def _check_alike(truth: Labelled, field: str, labels: Sequence[Label]) -> None:
    example = truth.labels[0]
    for label in labels:
        if isinstance(label, str) != isinstance(example, str):
            raise InvalidInput(
                f"{truth.field} has labels such as {quoted(example)} and {field} such as {quoted(label)}: "
                "text never equals a number, so write both the same way."
            )


def _check_not_scores(truth: Labelled, predicted: Labelled) -> None:
    fractions = [label for label in predicted.labels if isinstance(label, float)]
    if fractions and not any(isinstance(label, float) for label in truth.labels):
        raise InvalidInput(
            f"{predicted.field} has values such as {fractions[0]}, which are not classes of {truth.field}; "
            "send scores as y_score."
        )
