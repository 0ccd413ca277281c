"""What learners hand to metrics."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.domain.arrays import Codes, Floats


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
