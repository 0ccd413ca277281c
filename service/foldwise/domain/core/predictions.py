"""What learners hand to metrics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise.domain.core.arrays import Arrays, Codes, Floats, Rows


@dataclass(frozen=True, eq=False)
class Predictions:
    """What one or more models say of the same rows.

    Each answer is kept once and rows point at it. The many cuts of one tree thus share its nodes' answers,
    and a ranking metric sorts nodes instead of rows.
    """

    values: Floats
    """(answers, classes) probabilities, or (answers, 1) numbers. (answers, 0) if only labels are known."""
    index: Codes
    """(models, rows): the answer that each model gives for each row."""
    labels: Codes | None = None
    """(answers,) the class decided on. None: the target's own rule decides from `values`."""

    @classmethod
    def of_one_model(cls, values: Floats, labels: Codes | None = None) -> Self:
        return cls(values, np.arange(len(values), dtype=np.int32)[None, :], labels)

    @classmethod
    def joined(cls, parts: Sequence[Self], axis: int) -> Self:
        """More models of the same rows (axis 0), or the same models on more rows (axis 1)."""
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0] + [len(part.values) for part in parts[:-1]]).tolist()
        index = np.concatenate([part.index + start for part, start in zip(parts, starts, strict=True)], axis)
        labels = [part.labels for part in parts if part.labels is not None]
        return cls(
            np.concatenate([part.values for part in parts]), index, np.concatenate(labels) if labels else None
        )

    def to_arrays(self) -> Arrays:
        return {name: array for name, array in vars(self).items() if array is not None}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays["values"], arrays["index"], arrays.get("labels"))

    def at(self, rows: slice | Rows) -> Self:
        return replace(self, index=np.ascontiguousarray(self.index[:, rows]))

    def of_models(self, models: Sequence[int]) -> Self:
        return replace(self, index=self.index[list(models)])

    def trimmed(self) -> Self:
        """Without the answers that no row points at, where those are sure to be many."""
        if 2 * self.index.size > len(self.values):
            return self
        used, index = np.unique(self.index, return_inverse=True)
        labels = None if self.labels is None else self.labels[used]
        return type(self)(self.values[used], index.astype(np.int32), labels)
