"""The random forest as a learner. Our engine grows it, except with the parameters of `needs_scikit_learn`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, log2, sqrt
from typing import Any

import numpy as np
from pydantic import ValidationError

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import MAX_COUNT
from foldwise.domain.forest.buffers import ForestSettings
from foldwise.domain.forest.candidates import ForestCandidate, predict_candidates
from foldwise.domain.forest.fit import fit_forest
from foldwise.domain.forest.structure import MAX_FEATURES
from foldwise.domain.learners.base import CandidatePredictions, FitFailed, Learner
from foldwise.domain.learners.cost import count_tried_features, tree_levels
from foldwise.domain.learners.forest_model import ForestModel
from foldwise.domain.learners.model import Model
from foldwise.domain.learners.sklearn.ensembles import SklearnForestLearner
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.base_params import BaseTreeParams, named_class_weights
from foldwise.domain.trees.data.presort import rank_columns
from foldwise.domain.trees.data.training import TrainingSet, prepare_training_set, weigh_rows

_SCIKIT_LEARN = SklearnForestLearner()
# One grown forest serves every value of these.
_SHARED = ("n_estimators", "max_depth", "min_samples_split")
# Even a tree with one split has three nodes.
_LEAST_TREE_BYTES = 48


@dataclass(frozen=True)
class ForestParams:
    given: dict[str, Any]
    """The parameters as the user gave them, under scikit-learn's names."""
    by_scikit_learn: bool


def needs_scikit_learn(given: Mapping[str, Any], task: Task) -> bool:
    """Whether a candidate asks for something that our engine does not grow."""
    return bool(
        given.get("criterion") in ("absolute_error", "poisson")
        or given.get("monotonic_cst") is not None
        or given.get("max_leaf_nodes")
        or given.get("ccp_alpha")
        or given.get("min_weight_fraction_leaf")
        or len(task.features) > MAX_FEATURES
        or task.follows_first_release
    )


class ForestLearner(Learner[ForestParams]):
    name = "random_forest"
    model_type = ForestModel
    takes_missing = True
    takes_categories = True
    uses_threads = True
    # A tree ends early where one split makes its leaves pure.
    least_cost_share = 0.02
    speed_advice = "a lower n_estimators, max_depth or max_samples"

    def resolve(self, given: Mapping[str, Any], task: Task, limits: Limits) -> ForestParams:
        _SCIKIT_LEARN.check_params(given, task)
        if given.get("max_samples") is not None and not given.get("bootstrap", True):
            raise InvalidInput("max_samples is the size of the bootstrap sample, so it needs bootstrap.")
        if needs_scikit_learn(given, task):
            _SCIKIT_LEARN.check_task(task)
            return ForestParams(_SCIKIT_LEARN.resolve(given, task, limits), by_scikit_learn=True)
        if isinstance(given.get("max_samples"), int) and given["max_samples"] > MAX_COUNT:
            raise InvalidInput(f"max_samples cannot be more than {MAX_COUNT:,}.")
        if given.get("class_weight") is not None:
            named_class_weights(_weighting(given), task.target)
        return ForestParams(dict(given), by_scikit_learn=False)

    def describe(self, params: ForestParams) -> dict[str, Any]:
        return params.given

    def fit_seconds(self, task: Task, n_rows: int, params: ForestParams) -> float:
        given = params.given
        max_samples = given.get("max_samples") or 1.0
        n_draws = min(max_samples, n_rows) if isinstance(max_samples, int) else max_samples * n_rows
        max_features = given.get("max_features", "sqrt" if task.target.classes else None)
        n_cells = n_draws * count_tried_features(max_features, task)
        n_steps = n_cells * tree_levels(int(n_draws), given.get("max_depth"))
        tree_seconds = 1e-3 + 4e-8 * n_steps if params.by_scikit_learn else 5e-6 + 6e-9 * n_steps
        return float(given.get("n_estimators", 100) * tree_seconds)

    def least_bytes(self, params: ForestParams) -> float:
        return float(params.given.get("n_estimators", 100) * _LEAST_TREE_BYTES)

    def prepare(self, task: Task, threads: int) -> None:
        rank_columns(task.features, threads)

    def fit(self, task: Task, rows: Rows, params: ForestParams, threads: int = 1) -> Model:
        if params.by_scikit_learn:
            return _SCIKIT_LEARN.fit(task, rows, params.given, threads)
        training = _training_set(task, rows, params.given, threads)
        n_trees, settings = _candidate(params.given, training)
        return ForestModel(training.features(), task.target, fit_forest(training, settings, n_trees, threads))

    def sharing_groups(self, candidates: Sequence[ForestParams]) -> list[list[int]]:
        groups = defaultdict(list)
        for position, params in enumerate(candidates):
            shared = ("n_estimators",) if params.by_scikit_learn else _SHARED
            others = sorted(item for item in params.given.items() if item[0] not in shared)
            groups[params.by_scikit_learn, repr(others)].append(position)
        return list(groups.values())

    def predict_candidates(
        self, task: Task, train: Rows, rows: Rows, candidates: Sequence[ForestParams], threads: int = 1
    ) -> CandidatePredictions:
        given = [params.given for params in candidates]
        if candidates[0].by_scikit_learn:
            return _SCIKIT_LEARN.predict_candidates(task, train, rows, given, threads)
        training = _training_set(task, train, given[0], threads)
        predictions = predict_candidates(
            training, rows, [_candidate(one, training) for one in given], threads
        )
        return CandidatePredictions(predictions, np.full(len(candidates), np.nan))


def _weighting(given: Mapping[str, Any]) -> BaseTreeParams:
    """Return the class weights that apply to all trees alike, as a single tree's parameters."""
    class_weight = given.get("class_weight")
    if class_weight == "balanced_subsample":
        class_weight = None if given.get("bootstrap", True) else "balanced"
    try:
        return BaseTreeParams(class_weight=class_weight)
    except ValidationError:
        raise InvalidInput(
            'class_weight should be "balanced", "balanced_subsample" or {class: a weight of 0 or more}.'
        ) from None


def _training_set(task: Task, rows: Rows, given: Mapping[str, Any], threads: int) -> TrainingSet:
    weighting = _weighting(given)
    try:
        samples = weigh_rows(task, rows, weighting)
    except InvalidInput as error:
        raise FitFailed(str(error)) from error
    return prepare_training_set(task, samples, weighting, threads)


def _candidate(given: Mapping[str, Any], training: TrainingSet) -> ForestCandidate:
    """Fill in scikit-learn's defaults, and turn shares into numbers of rows or features as it does."""
    task = training.task
    n_rows = int(training.samples["repeats"].sum())
    n_classes = len(task.target.classes)

    def count_rows(size: float) -> int:
        return min(size if isinstance(size, int) else ceil(size * n_rows), n_rows + 1)

    bootstrap = bool(given.get("bootstrap", True))
    max_samples = given.get("max_samples") or 1.0
    n_draws = int(max_samples) if isinstance(max_samples, int) else max(1, int(max_samples * n_rows))
    seed = given.get("random_state")
    min_samples_leaf = int(count_rows(given.get("min_samples_leaf", 1)))
    settings = ForestSettings(
        seed=int(task.spec.seed if seed is None else seed),
        n_classes=n_classes,
        uses_entropy=given.get("criterion") in ("entropy", "log_loss"),
        n_draws=n_draws if bootstrap else 0,
        balances_each_tree=bootstrap and given.get("class_weight") == "balanced_subsample",
        max_features=_count_features(given.get("max_features", "sqrt" if n_classes else None), task),
        max_depth=int(min(given.get("max_depth") or n_rows, n_rows)),
        min_samples_split=max(count_rows(given.get("min_samples_split", 2)), 2 * min_samples_leaf),
        min_samples_leaf=min_samples_leaf,
        min_impurity_decrease=float(given.get("min_impurity_decrease", 0.0)),
    )
    return ForestCandidate(int(given.get("n_estimators", 100)), settings)


def _count_features(max_features: str | float | None, task: Task) -> int:
    n_features = len(task.features)
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        count = sqrt(n_features) if max_features == "sqrt" else log2(n_features)
    else:
        count = max_features if isinstance(max_features, int) else max_features * n_features
    return max(1, min(int(count), n_features))
