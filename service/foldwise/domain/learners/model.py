"""What every fitted model offers, whatever its algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from foldwise.domain.core.arrays import Arrays, Codes, Floats, Rows
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.table import Column, Table
from foldwise.domain.core.target import Target
from foldwise.domain.learners.contributions import Contributions
from foldwise.domain.trees.tree import Feature, Tree

# Takes a position in `Model.features` and some orders of the rows, and gives the predictions for each order.
Permuter: TypeAlias = Callable[[int, Iterable[Rows]], Iterator[Predictions]]


class ModelState(NamedTuple):
    """All that a model has learned, in forms that can be stored without pickle."""

    features: tuple[Feature, ...]
    target: Target
    options: dict[str, Any]
    """Values that JSON can hold."""
    arrays: Arrays


class Model(ABC):
    """A fitted learner. It never changes, so threads may share it."""

    kind: str
    """The name under which this class of model is stored and exported."""
    predicts_quickly: bool = False
    """Whether a few rows always take less time than handing them to another thread would."""
    has_impurity_importances: bool = False
    """Whether `importances` are shares of the decrease in impurity."""

    features: tuple[Feature, ...]
    target: Target

    @abstractmethod
    def predict(self, table: Table, rows: Rows | None = None, threads: int = 1) -> Predictions:
        """Predict `rows`, or else all rows. Columns are matched by name, and categories by label."""

    @abstractmethod
    def to_state(self) -> ModelState: ...

    @classmethod
    @abstractmethod
    def from_state(cls, state: ModelState) -> Self: ...

    @abstractmethod
    def validate(self) -> None:
        """Raise `ValueError` unless an imported model is safe to predict with. Kernels check no bounds."""

    @property
    def used_features(self) -> Sequence[int]:
        """The positions of the features that `predict` reads."""
        return range(len(self.features))

    @property
    def tree(self) -> Tree | None:
        """The single decision tree that this model is, if it is one."""
        return None

    def tree_inputs(self, table: Table) -> Table:
        """The columns that `tree` reads, from a table of the user's own."""
        return table

    def importances(self) -> Floats | None:
        """Each feature's share of the model's importance, if the algorithm has a measure of its own."""
        return None

    def contributions(self, table: Table, classes: Codes, threads: int = 1) -> Contributions:
        """Explain each row. `classes` gives the class to explain for each, and is 0 for a number."""
        raise InvalidInput(
            "contributions are for trees, random_forest, gradient_boosting, lightgbm and linear models, and "
            "this model is none of them. Its /effects and /importances show what drives it."
        )

    def summary(self) -> dict[str, Any]:
        """What users are shown of this class of model alone, such as its depth or its coefficients."""
        return {}

    def predict_dummy_row(self) -> Predictions:
        """Predict a made-up row, which loads the model's kernels and shows that its parts fit together."""
        columns = (
            Column(
                one.name,
                one.type,
                np.full(1, np.nan if one.type == "categorical" else one.fill or 0.0),
                one.categories,
            )
            for one in self.features
        )
        return self.predict(Table(tuple(columns), 1))

    def permuter(self, table: Table) -> Permuter:
        """A function that predicts the table again with one feature's values in another order."""

        def predict_permuted(feature: int, orders: Iterable[Rows]) -> Iterator[Predictions]:
            column = table.column(self.features[feature].name)
            others = tuple(other for other in table.columns if other is not column)
            for order in orders:
                permuted = replace(column, values=column.values.take(order))
                yield self.predict(Table((*others, permuted), table.n_rows))

        return predict_permuted
