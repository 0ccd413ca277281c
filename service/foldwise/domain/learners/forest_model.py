"""A forest that our engine has grown, as a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from foldwise.domain.core.arrays import Arrays, Codes, Floats, Rows
from foldwise.domain.core.jit import for_kernel
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.table import Table
from foldwise.domain.core.target import Target
from foldwise.domain.forest.predict import predict_forest
from foldwise.domain.forest.shapley import forest_shapley_values
from foldwise.domain.forest.structure import SPLIT, Forest, validate_forest
from foldwise.domain.learners.contributions import Contributions
from foldwise.domain.learners.model import Model, ModelState
from foldwise.domain.trees.prediction.predict import match_features
from foldwise.domain.trees.tree import Feature


@dataclass(frozen=True, eq=False)
class ForestModel(Model):
    kind = "forest"
    has_impurity_importances = True

    features: tuple[Feature, ...]
    target: Target
    forest: Forest

    @cached_property
    def used_features(self) -> Sequence[int]:
        is_used = np.zeros(len(self.features), np.bool_)
        is_used[self.forest.splits["feature"]] = True
        return list(np.flatnonzero(is_used).tolist())

    def predict(self, table: Table, rows: Rows | None = None, threads: int = 1) -> Predictions:
        matrix = match_features(self.features, self.used_features, table)
        rows = np.arange(table.n_rows, dtype=np.int32) if rows is None else for_kernel(rows, np.int32)
        n_classes = len(self.target.classes)
        return Predictions.of_one_model(predict_forest(self.forest, matrix, rows, n_classes, threads))

    def contributions(self, table: Table, classes: Codes, threads: int = 1) -> Contributions:
        matrix = match_features(self.features, self.used_features, table)
        n_classes = len(self.target.classes)
        base, values = forest_shapley_values(self.forest, matrix, classes, n_classes, threads)
        return Contributions(base, values, "probability" if n_classes else "prediction")

    def importances(self) -> Floats:
        return self.forest.importances

    def summary(self) -> dict[str, Any]:
        n_trees = len(self.forest.roots)
        n_splits = len(self.forest.splits)
        return {"n_estimators": n_trees, "n_nodes": 2 * n_splits + n_trees, "n_leaves": n_splits + n_trees}

    def to_state(self) -> ModelState:
        forest = self.forest
        arrays: Arrays = {
            "roots": forest.roots,
            # An export holds only arrays of plain numbers, so each record is a row of bytes.
            "splits": forest.splits.view(np.uint8).reshape(-1, SPLIT.itemsize),
            "values": forest.values,
            "importances": forest.importances,
        }
        return ModelState(self.features, self.target, {}, arrays)

    @classmethod
    def from_state(cls, state: ModelState) -> Self:
        arrays = state.arrays
        splits = arrays["splits"].reshape(-1).view(SPLIT)
        forest = Forest(arrays["roots"], splits, arrays["values"], arrays["importances"])
        return cls(state.features, state.target, forest)

    def validate(self) -> None:
        validate_forest(self.forest, len(self.features), len(self.target.classes))
