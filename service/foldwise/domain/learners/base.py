"""What a search, or a single fit, needs from an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.schema import Finding, TaskType
from foldwise.domain.core.table import Table
from foldwise.domain.learners.cost import RoughCost
from foldwise.domain.learners.model import Model
from foldwise.domain.tasks.task import Task

Params = TypeVar("Params")


class FitFailed(InvalidInput):
    """These parameters do not work on these rows. A search notes it and goes on with other candidates."""


class CandidatePredictions(NamedTuple):
    """What several candidates, fitted on the same rows, predict."""

    predictions: Predictions
    n_leaves: Floats
    """For each candidate; NaN unless the learner `counts_leaves`."""
    converged: bool = True

    @classmethod
    def of_models(cls, models: Sequence[Model], task: Task, rows: Rows) -> "CandidatePredictions":
        table = Table(task.features, len(task.y))
        predictions = Predictions.joined([model.predict(table, rows) for model in models], axis=0)
        return cls(predictions, np.full(len(models), np.nan))


class Learner(ABC, Generic[Params]):
    """An algorithm. `Params` is the checked form of its hyperparameters, which no other code reads."""

    name: str
    model_type: type[Model]

    task_types: tuple[TaskType, ...] = ("classification", "regression")
    takes_weights: bool = True
    takes_missing: bool = False
    """Whether it can fit on missing numbers that have not been imputed."""
    takes_categories: bool = False
    """Whether it splits categories as they are, without one-hot coding."""
    counts_leaves: bool = False
    """Whether its candidates have a number of leaves, by which the one-standard-error rule orders them."""
    class_weight_params: tuple[str, ...] = ("class_weight",)
    """The parameters that give one class more weight than another."""
    uses_threads: bool = False
    """Whether one fit gets quicker with more cores."""
    least_cost_share: float = 0.05
    """The share of `fit_seconds` that even an easy table on a quick machine needs. Refusals go by this."""
    speed_advice: str = "fewer features"
    """What to change when a job is refused as too slow."""

    @abstractmethod
    def resolve(self, given: Mapping[str, Any], task: Task, limits: Limits) -> Params:
        """Check a user's parameters and fill in the defaults. Raises `InvalidInput`."""

    @abstractmethod
    def describe(self, params: Params) -> dict[str, Any]:
        """The parameters as JSON values that `resolve` takes back."""

    @abstractmethod
    def fit(self, task: Task, rows: Rows, params: Params, threads: int = 1) -> Model:
        """`rows` may repeat, as in a bootstrap sample. The model does not depend on `threads`."""

    def check_task(self, task: Task) -> None:
        """Refuse a task that needs a capability which this learner does not declare."""
        target, preprocess = task.target, task.spec.preprocess
        if target.task not in self.task_types:
            raise InvalidInput(
                f"{self.name} is not for {target.task}, which is the task of {quoted(target.name)}."
            )
        if preprocess.encode == "native" and not self.takes_categories:
            raise InvalidInput(f'{self.name} needs one-hot coding; encode "native" is for trees.')
        if task.weight is not None and not self.takes_weights:
            raise InvalidInput(f"{self.name} cannot fit with sample weights; leave out weight.")
        if self.takes_missing:
            return
        for column in task.features:
            is_filled = column.name in preprocess.fill or preprocess.imputation(column.name, "mean") != "none"
            if column.type != "categorical" and column.n_missing and not is_filled:
                raise InvalidInput(
                    f"{self.name} cannot take the missing cells of {quoted(column.name)}; impute them."
                )

    def check_costs(self, given: Mapping[str, Any], task: Task) -> None:
        """Class weights shift the probabilities that costs decide by, so an error would count twice."""
        for name in self.class_weight_params:
            if task.target.costs is not None and given.get(name):
                raise InvalidInput(
                    f"{name} cannot go with costs, which already say how much each class's errors count; "
                    "leave one of them out."
                )

    def check_fit(self, task: Task, rows: Rows, params: Params) -> None:
        """Raise `InvalidInput` if it is plain, without fitting, that a fit on `rows` would fail."""

    def draws_inner_splits(self, params: Params) -> bool:
        """Whether a fit tunes itself with `Task.inner_folds` or `Task.inner_holdout`."""
        return False

    def prepare(self, task: Task, threads: int) -> None:
        """Do once, on all threads, any work that every fold of a search would otherwise wait for."""

    def sharing_groups(self, candidates: Sequence[Params]) -> list[list[int]]:
        """The positions of the candidates that `predict_candidates` can serve with one fit."""
        return [[position] for position in range(len(candidates))]

    def fit_seconds(self, task: Task, n_rows: int, params: Params) -> float:
        """Roughly, the CPU time of one fit on a typical table. By default, a few passes over its cells."""
        return 1e-3 + 2e-8 * n_rows * len(task.features)

    def least_bytes(self, params: Params) -> float:
        """A lower bound on a model's memory, whatever the table."""
        return 0

    def rough_cost(self, task: Task, rows: Rows, candidates: Sequence[Params]) -> RoughCost:
        """Estimate the cost of these candidates. A shared fit costs as much as its slowest candidate."""
        seconds = [self.fit_seconds(task, len(rows), params) for params in candidates]
        by_group = [max(seconds[position] for position in group) for group in self.sharing_groups(candidates)]
        least_bytes = max(map(self.least_bytes, candidates))
        return RoughCost(by_group, self.least_cost_share, self.uses_threads, least_bytes)

    def predict_candidates(
        self, task: Task, train: Rows, rows: Rows, candidates: Sequence[Params], threads: int = 1
    ) -> CandidatePredictions:
        """Predict `rows` with some candidates of one sharing group, exactly as each would if fitted alone."""
        models = [self.fit(task, train, params, threads) for params in candidates]
        return CandidatePredictions.of_models(models, task, rows)

    def findings(self, model: Model, params: Params) -> list[Finding]:
        """Warnings about a model that `fit` has just returned."""
        return []
