"""Predictions in the form that models produce and metrics score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise.domain.core.arrays import Arrays, Codes, Floats, Rows


@dataclass(frozen=True, eq=False)
class Predictions:
    """The predictions of one or more models for the same rows.

    Each distinct prediction is an entry of `values`, and `index` maps rows to entries. The pruned versions of
    one tree thus share its nodes' predictions, and a ranking metric sorts nodes instead of rows.
    """

    values: Floats
    """Scores of shape (entries, classes), numbers of shape (entries, 1), or (entries, 0) for labels alone."""
    index: Codes
    """The entry that each model predicts for each row, of shape (models, rows)."""
    labels: Codes | None = None
    """The predicted class of each entry. If it is None, `Target.decide` derives it from `values`."""

    @classmethod
    def of_one_model(cls, values: Floats, labels: Codes | None = None) -> Self:
        return cls(values, np.arange(len(values), dtype=np.int32)[None, :], labels)

    @classmethod
    def joined(cls, parts: Sequence[Self], axis: int) -> Self:
        """Concatenate several models on the same rows (axis 0), or the same models on more rows (axis 1)."""
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0] + [len(part.values) for part in parts[:-1]]).tolist()
        index = np.concatenate([part.index + start for part, start in zip(parts, starts, strict=True)], axis)
        labels = [part.labels for part in parts if part.labels is not None]
        return cls(
            np.concatenate([part.values for part in parts]), index, np.concatenate(labels) if labels else None
        )

    def to_arrays(self) -> Arrays:
        """Give the stored form. Its keys are part of a released format, and must not change."""
        arrays: Arrays = {"values": self.values, "index": self.index}
        if self.labels is not None:
            arrays["labels"] = self.labels
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays["values"], arrays["index"], arrays.get("labels"))

    def at(self, rows: slice | Rows) -> Self:
        return replace(self, index=np.ascontiguousarray(self.index[:, rows]))

    def of_models(self, models: Sequence[int]) -> Self:
        return replace(self, index=self.index[list(models)])

    def trimmed(self) -> Self:
        """Drop the entries that no row uses, if they are sure to be at least half of all entries."""
        if 2 * self.index.size > len(self.values):
            return self
        used, index = np.unique(self.index, return_inverse=True)
        labels = None if self.labels is None else self.labels[used]
        return type(self)(self.values[used], index.astype(np.int32), labels)
