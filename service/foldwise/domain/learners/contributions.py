"""A model's predictions, taken apart into what each feature contributes."""

from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.errors import InvalidInput

ContributionScale: TypeAlias = Literal[
    "prediction", "log_prediction", "probability", "log_odds", "class_score"
]


class Contributions(NamedTuple):
    """Shapley values. A row's base value and its values add up to its prediction, on the given scale."""

    base: Floats
    """For each row, the mean over the training rows of the output that is explained."""
    values: Floats
    """Of shape (rows, features)."""
    scale: ContributionScale


class RawScores(NamedTuple):
    """Which of a linear or boosted model's raw scores explains each row.

    Such a model has a score for each class, but only one for a number or for the later of two classes.
    """

    positions: Codes
    signs: Floats
    scale: ContributionScale

    @classmethod
    def of(cls, wanted: Codes, trained: Codes) -> Self:
        """`wanted` is each row's class, and `trained` lists the classes that the training rows had."""
        if not len(trained):
            return cls(wanted, np.ones(len(wanted)), "prediction")
        if len(trained) == 1 or not np.isin(wanted, trained).all():
            raise InvalidInput("There are no contributions, because the training rows lacked a class.")
        if len(trained) == 2:
            return cls(np.zeros_like(wanted), np.where(wanted == trained[1], 1.0, -1.0), "log_odds")
        return cls(np.searchsorted(trained, wanted).astype(np.int32), np.ones(len(wanted)), "class_score")

    def contributions(self, base: Floats, values: Floats) -> Contributions:
        """Take the parts of the scores at `positions`."""
        return Contributions(base * self.signs, values * self.signs[:, None], self.scale)
