"""A model with steps before and after it. To its callers it reads the user's own columns."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.errors import quoted
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.table import Table
from foldwise.domain.learners.contributions import Contributions
from foldwise.domain.learners.model import Model, ModelState, Permuter
from foldwise.domain.learners.preprocessing.readable_tree import readable_tree
from foldwise.domain.learners.preprocessing.steps import Steps
from foldwise.domain.tasks.derived_columns import DerivedColumn
from foldwise.domain.tasks.transformation import label_kinds
from foldwise.domain.trees.tree import Feature, Tree

# The steps are stored under this key, among the options of the inner model.
STEPS_KEY = "preprocess"


class PreprocessedModel(Model):
    def __init__(self, inner: Model, steps: Steps) -> None:
        self.inner = inner
        self.steps = steps
        self.kind = inner.kind
        self.predicts_quickly = inner.predicts_quickly
        self.has_impurity_importances = inner.has_impurity_importances
        self.target = inner.target
        self.derived = {column.name: column for column in steps.columns}
        own: dict[str, Feature] = {}
        sources = []
        for feature in inner.features:
            source = _source_feature(self.derived[feature.name]) if feature.name in self.derived else feature
            own.setdefault(source.name, source)
            sources.append(source.name)
        self.features = tuple(own.values())
        positions = {name: position for position, name in enumerate(own)}
        self.source_of = np.array([positions[name] for name in sources], np.intp)
        """For each feature of the inner model, the position in `features` of its source."""

    @cached_property
    def used_features(self) -> Sequence[int]:
        return [int(position) for position in np.unique(self.source_of[list(self.inner.used_features)])]

    def inner_table(self, table: Table) -> Table:
        """Give the columns that the inner model reads."""
        return self._table_with(table, self.derived)

    def sum_by_feature(self, values: Floats, axis: int = -1) -> Floats:
        """Add up values of the inner model's features, such as importances, by the user's own columns."""
        by_inner_feature = np.moveaxis(values, axis, 0)
        sums = np.zeros((len(self.features), *by_inner_feature.shape[1:]))
        np.add.at(sums, self.source_of, by_inner_feature)
        return np.moveaxis(sums, 0, axis)

    def predict(self, table: Table, rows: Rows | None = None, threads: int = 1) -> Predictions:
        return self.steps.finish(self.inner.predict(self.inner_table(table), rows, threads))

    def predict_dummy_row(self) -> Predictions:
        return self.steps.finish(self.inner.predict_dummy_row())

    def permuter(self, table: Table) -> Permuter:
        of_inner = self.inner.permuter(self.inner_table(table))
        of_whole = super().permuter(table)

        def predict_permuted(feature: int, orders: Iterable[Rows]) -> Iterator[Predictions]:
            inner_features = np.flatnonzero(self.source_of == feature)
            if len(inner_features) > 1:
                # A date and its parts must move together.
                return of_whole(feature, orders)
            return map(self.steps.finish, of_inner(int(inner_features[0]), orders))

        return predict_permuted

    @cached_property
    def tree(self) -> Tree | None:
        return None if self.inner.tree is None else readable_tree(self.inner.tree, self.steps)

    def tree_inputs(self, table: Table) -> Table:
        return self._table_with(table, {part.name for part in self.steps.columns if part.kind != "rank"})

    def importances(self) -> Floats | None:
        shares = self.inner.importances()
        return None if shares is None else self.sum_by_feature(shares)

    def contributions(self, table: Table, classes: Codes, threads: int = 1) -> Contributions:
        """A date is credited with the sum of its own value and those of its parts."""
        inner = self.inner.contributions(self.inner_table(table), classes, threads)
        explained = inner._replace(values=self.sum_by_feature(inner.values))
        for step in self.steps.outputs:
            explained = step.explain(explained)
        return explained

    def summary(self) -> dict[str, Any]:
        return self.inner.summary()

    def to_state(self) -> ModelState:
        state = self.inner.to_state()
        return state._replace(options=state.options | {STEPS_KEY: self.steps.model_dump(mode="json")})

    @classmethod
    def from_state(cls, state: ModelState) -> Self:
        raise TypeError("The inner model's class is needed, which `codec.model_from_state` finds.")

    def validate(self) -> None:
        self.check_steps()
        self.inner.validate()

    def check_steps(self) -> None:
        """Raise `ValueError` unless imported steps fit the inner model."""
        types = {feature.name: feature.type for feature in self.inner.features}
        if not all(step.suits(self.target) for step in self.steps.outputs):
            raise ValueError("one of its output steps does not suit the target")
        for column in self.steps.columns:
            if column.kind == "rank":
                has_source = column.source == column.name and not column.is_categorical
                is_valid = has_source and len(set(column.order)) == len(column.order) > 0
            else:
                has_source = column.source not in (*self.derived, self.target.name)
                is_valid = has_source and types.get(column.source, "date") == "date"
            expected_type = "categorical" if column.is_categorical else "numeric"
            is_listed_once = self.derived[column.name] is column
            if not (is_valid and is_listed_once and types.get(column.name) == expected_type):
                raise ValueError(f"its derived column {quoted(column.name)} does not fit its features")

    def _table_with(self, table: Table, derived: Collection[str]) -> Table:
        columns = []
        for name in (self.inner.features[position].name for position in self.inner.used_features):
            step = self.derived[name] if name in derived else None
            columns.append(table.column(name) if step is None else step.derive(table.column(step.source)))
        return Table(tuple(columns), table.n_rows)


def without_steps(model: Model) -> tuple[Model, Steps]:
    """Take any model apart into what its learner fitted and the steps around that."""
    return (model.inner, model.steps) if isinstance(model, PreprocessedModel) else (model, Steps())


def _source_feature(column: DerivedColumn) -> Feature:
    if column.kind != "rank":
        return Feature(column.source, "date")
    if len(label_kinds(column.order)) > 1:
        raise ValueError(f"the order of {quoted(column.name)} mixes kinds of labels")
    return Feature(column.source, "categorical", tuple(sorted(column.order)))
