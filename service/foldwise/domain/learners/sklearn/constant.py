"""A model that ignores the features."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.learners.sklearn.encoding import Matrix
from foldwise.domain.learners.sklearn.model import MatrixModel, Output


@dataclass(frozen=True, eq=False)
class ConstantModel(MatrixModel):
    kind = "constant"
    predicts_quickly = True

    values: Floats
    """One number, or each class's probability."""
    draws: Literal["stratified", "uniform"] | None = None
    """How classes are drawn at random, as in scikit-learn's `DummyClassifier`."""
    seed: int = 0

    def output(self, x: Matrix, first_row: int) -> Output:
        n_rows = x.shape[0]
        if self.draws is None:
            return Output(np.tile(self.values, (n_rows, 1)))
        random = np.random.RandomState((self.seed + first_row) % 2**32)
        if self.draws == "stratified":
            return Output(random.multinomial(1, self.values, size=n_rows).astype(np.float64))
        labels = random.randint(len(self.values), size=n_rows).astype(np.int32)
        return Output(np.tile(self.values, (n_rows, 1)), labels)
