"""Encode the labels in a request, and collect them into one sorted list of classes."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from foldwise.domain.core.arrays import Codes
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.labels import match_labels, opposite_label
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import MAX_EXACT_INTEGER, Label
from foldwise.domain.core.table import Column, plain_number
from foldwise.domain.core.target import class_position
from foldwise.domain.metrics.inputs.requests import ClassesRequest

# Whole numbers that span less than this are counted, which is far quicker than sorting them.
_WIDEST_COUNTED = 2**20


class EncodedLabels(NamedTuple):
    """An array of labels, held as its distinct labels and each row's position among them."""

    field: str
    labels: list[Label]
    codes: Codes

    @classmethod
    def from_column(cls, column: Column, limits: Limits) -> Self:
        low, high = column.values.min(), column.values.max()
        if max(-low, high) >= MAX_EXACT_INTEGER:
            raise InvalidInput(f"{column.name} has numbers of 2^53 or more; send such labels as text.")
        offsets = (column.values - low).astype(np.int32) if high - low < _WIDEST_COUNTED else None
        if offsets is not None and low.is_integer() and np.array_equal(offsets + low, column.values):
            occurs = np.bincount(offsets) > 0
            distinct = np.flatnonzero(occurs) + low
            codes = (occurs.cumsum(dtype=np.int32) - 1).take(offsets)
        else:
            distinct, positions = np.unique(column.values, return_inverse=True)
            codes = positions.astype(np.int32)
        limits.check("max_classes", len(distinct), f"{column.name} has {len(distinct):,} different labels")
        return cls(column.name, [label for label in map(column.label, distinct) if label is not None], codes)

    @classmethod
    def from_list(cls, field: str, labels: Sequence[Label]) -> Self:
        positions = {label: position for position, label in enumerate(dict.fromkeys(labels))}
        return cls(field, list(positions), np.array([positions[label] for label in labels], np.int32))

    def positions_in(self, classes: Sequence[Label]) -> Codes:
        """Give each row's position in `classes`, and refuse a label that is none of them."""
        labels = match_labels(self.labels, classes, self.field)
        positions = [class_position(classes, label, self.field) for label in labels]
        return np.array(positions, dtype=np.int32).take(self.codes)


def collect_classes(
    truth: EncodedLabels, predicted: Sequence[EncodedLabels], request: ClassesRequest, limits: Limits
) -> tuple[Label, ...]:
    """Give the classes that the request lists, or else every label that is true or predicted."""
    for y_pred in predicted:
        _check_same_type(truth, y_pred.field, y_pred.labels)
        check_not_scores(y_pred, truth.labels)
    if request.classes is not None:
        _check_same_type(truth, "classes", request.classes)
        found = set(request.classes)
        if len(found) < len(request.classes):
            raise InvalidInput("classes lists a class twice.")
    else:
        found = set(truth.labels)
        for y_pred in predicted:
            found.update(match_labels(y_pred.labels, sorted(found), y_pred.field))
    if len(found) == 1:
        found |= _absent_class(truth, request.positive_label)
    limits.check("max_classes", len(found), f"There are {len(found):,} classes")
    # true and 1 are one class, which is written as y_true writes it.
    if isinstance(truth.labels[0], bool) and found <= {0, 1}:
        return tuple(sorted(map(bool, found)))
    return tuple(sorted(label if isinstance(label, str) else plain_number(label) for label in found))


def check_not_scores(y_pred: EncodedLabels, classes: Sequence[Label]) -> None:
    """Refuse fractions as predicted labels where no class is a fraction, since they must be scores."""
    fractions = [label for label in y_pred.labels if isinstance(label, float) and not label.is_integer()]
    if fractions and not any(isinstance(label, float) for label in classes):
        raise InvalidInput(
            f"{y_pred.field} has values such as {fractions[0]}, which are not classes; "
            "send scores as y_score."
        )


def _absent_class(truth: EncodedLabels, positive_label: Label | None) -> set[Label]:
    """Find the second class of rows that hold only one: rows that are all 0 still imply a class 1."""
    (only,) = truth.labels
    if positive_label is not None and match_labels([positive_label], [only], "positive_label") != [only]:
        _check_same_type(truth, "positive_label", [positive_label])
        return {positive_label}
    opposite = opposite_label(only)
    return set() if opposite is None else {opposite}


def _check_same_type(truth: EncodedLabels, field: str, labels: Sequence[Label]) -> None:
    example = truth.labels[0]
    for label in labels:
        if isinstance(label, str) != isinstance(example, str):
            raise InvalidInput(
                f"{truth.field} has labels such as {quoted(example)} and {field} such as {quoted(label)}: "
                "text never equals a number, so write both the same way."
            )
