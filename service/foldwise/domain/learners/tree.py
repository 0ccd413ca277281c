"""ID3, C4.5 and CART as learners."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.schema import Finding, TaskType
from foldwise.domain.core.table import Table
from foldwise.domain.learners.base import CandidatePredictions, Learner
from foldwise.domain.learners.contributions import Contributions
from foldwise.domain.learners.cost import tree_levels
from foldwise.domain.learners.model import Model, ModelState, Permuter
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.candidates import predict_candidates, sharing_groups
from foldwise.domain.trees.data.presort import rank_columns
from foldwise.domain.trees.data.training import weigh_rows
from foldwise.domain.trees.fit import check_validation_rows, fit_tree
from foldwise.domain.trees.params import TreeParams, resolve_params
from foldwise.domain.trees.prediction.predict import Shuffler, predict
from foldwise.domain.trees.prediction.shapley import tree_shapley_values
from foldwise.domain.trees.pruners.registry import PRUNERS
from foldwise.domain.trees.structure import Structure
from foldwise.domain.trees.tree import Tree


class TreeModel(Model):
    kind = "tree"
    predicts_quickly = True
    has_impurity_importances = True

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.features = tree.features
        self.target = tree.target

    @property
    def tree(self) -> Tree:
        return self._tree

    @property
    def used_features(self) -> Sequence[int]:
        return self._tree.tested

    def predict(self, table: Table, rows: Rows | None = None, threads: int = 1) -> Predictions:
        return predict(self._tree, table, rows, threads)

    def permuter(self, table: Table) -> Permuter:
        return Shuffler(self._tree, table).predict

    def contributions(self, table: Table, classes: Codes, threads: int = 1) -> Contributions:
        base, values = tree_shapley_values(self._tree, table, classes, threads)
        return Contributions(base, values, "probability" if self.target.classes else "prediction")

    def importances(self) -> Floats:
        return self._tree.importances()

    def summary(self) -> dict[str, Any]:
        tree = self._tree
        return {
            "n_nodes": tree.n_nodes,
            "n_leaves": tree.n_leaves,
            "depth": tree.depth,
            "leaves_before_pruning": tree.leaves_before_pruning,
            "ccp_alpha": tree.ccp_alpha,
        }

    def to_state(self) -> ModelState:
        tree, structure = self._tree, self._tree.structure
        options = {
            "criterion": tree.criterion,
            "leaves_before_pruning": tree.leaves_before_pruning,
            "ccp_alpha": tree.ccp_alpha,
            "fitted_with_weights": tree.fitted_with_weights,
        }
        arrays = {
            "nodes": structure.nodes,
            "values": structure.values,
            "rules": structure.rules,
            "categories": structure.categories,
        }
        return ModelState(self.features, self.target, options, arrays)

    @classmethod
    def from_state(cls, state: ModelState) -> Self:
        features, target, options, arrays = state
        structure = Structure(arrays["nodes"], arrays["values"], arrays["rules"], arrays["categories"])
        pruning = options["leaves_before_pruning"], options["ccp_alpha"]
        weighted = options.get("fitted_with_weights", False)
        return cls(Tree(features, target, options["criterion"], structure, *pruning, weighted))

    def validate(self) -> None:
        raise ValueError('a tree is imported in the format "foldwise-tree"')


class TreeLearner(Learner[TreeParams]):
    model_type = TreeModel
    takes_missing = True
    takes_categories = True
    counts_leaves = True
    uses_threads = True
    # A tree ends early where one split makes its leaves pure.
    least_cost_share = 0.02
    speed_advice = "a lower max_depth"

    def __init__(self, name: str, *task_types: TaskType) -> None:
        self.name = name
        self.task_types = task_types

    def resolve(self, given: Mapping[str, Any], task: Task, limits: Limits) -> TreeParams:
        params = resolve_params(self.name, given, task.target)
        check_validation_rows(task, params)
        return params

    def describe(self, params: TreeParams) -> dict[str, Any]:
        return params.model_dump(mode="json")

    def check_fit(self, task: Task, rows: Rows, params: TreeParams) -> None:
        check_validation_rows(task, params, rows)
        if task.weight is not None or params.class_weight is not None:
            # It refuses a training part that is left with no weight.
            weigh_rows(task, rows, params)

    def fit_seconds(self, task: Task, n_rows: int, params: TreeParams) -> float:
        return 1e-3 + 8e-9 * n_rows * len(task.features) * tree_levels(n_rows, params.max_depth)

    def draws_inner_splits(self, params: TreeParams) -> bool:
        return PRUNERS[params.pruning].draws_inner_splits(params)

    def prepare(self, task: Task, threads: int) -> None:
        rank_columns(task.features, threads)

    def fit(self, task: Task, rows: Rows, params: TreeParams, threads: int = 1) -> TreeModel:
        return TreeModel(fit_tree(task, rows, params, threads))

    def sharing_groups(self, candidates: Sequence[TreeParams]) -> list[list[int]]:
        return sharing_groups(candidates)

    def predict_candidates(
        self, task: Task, train: Rows, rows: Rows, candidates: Sequence[TreeParams], threads: int = 1
    ) -> CandidatePredictions:
        predictions, n_leaves = predict_candidates(task, train, rows, candidates, threads)
        return CandidatePredictions(predictions, n_leaves.astype(np.float64))

    def findings(self, model: Model, params: TreeParams) -> list[Finding]:
        tree = model.tree
        if tree is None or tree.n_nodes > 1:
            return []
        was_pruned = (tree.leaves_before_pruning or 1) > 1
        cause = (
            "pruning removed every split" if was_pruned else "no split gained enough within the size limits"
        )
        return [Finding(code="single_leaf", message=f"The tree gives every row the same answer: {cause}.")]
