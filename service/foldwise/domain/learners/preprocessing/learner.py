"""Any learner, with the task's `log_target`, `date_parts`, `order`, calibration and threshold around it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.domain.learners.base import CandidatePredictions, Learner, Params
from foldwise.domain.learners.cost import RoughCost
from foldwise.domain.learners.model import Model
from foldwise.domain.learners.preprocessing.model import PreprocessedModel, without_steps
from foldwise.domain.learners.preprocessing.steps import Exponential, Steps
from foldwise.domain.learners.tuning.inner_cv import Tuning, apply_tunings, tune
from foldwise.domain.tasks.task import Task
from foldwise.domain.tasks.transformation import LearnerInputs, Transformation


class PreprocessingLearner(Learner[Params]):
    """A task that has no transformation passes straight through, and gets the inner learner's own model."""

    def __init__(self, inner: Learner[Params]) -> None:
        self.inner = inner
        self.name = inner.name
        self.model_type = inner.model_type
        self.task_types = inner.task_types
        self.takes_weights = inner.takes_weights
        self.takes_missing = inner.takes_missing
        self.takes_categories = inner.takes_categories
        self.uses_threads = inner.uses_threads
        self.least_cost_share = inner.least_cost_share
        self.speed_advice = inner.speed_advice
        self.counts_leaves = inner.counts_leaves
        self.class_weight_params = inner.class_weight_params

    def inner_task(self, task: Task) -> Task:
        """Give the task as the inner learner sees it."""
        transformation = task.transformation
        if transformation is None:
            return task
        inputs = self._inputs(transformation)
        preprocess = task.spec.preprocess
        fill = dict(preprocess.fill)
        for column in inputs.derived:
            if column.kind == "rank" and column.name in fill:
                fill[column.name] = column.order.index(fill[column.name])
        spec = task.spec.model_copy(update={"preprocess": preprocess.model_copy(update={"fill": fill})})
        y = task.y if transformation.log_y is None else transformation.log_y
        return replace(task, spec=spec, features=inputs.columns, y=y, transformation=None)

    def fit(self, task: Task, rows: Rows, params: Params, threads: int = 1) -> Model:
        inner_task = self.inner_task(task)
        tuning = Tuning()
        if task.spec.tunes_outputs:
            (tuning,) = tune(self.inner, inner_task, rows, [params], threads)
            inner_task = replace(inner_task, target=tuning.decides_for(task.target))
        model = self.inner.fit(inner_task, rows, params, threads)
        steps = self._steps(task)
        if tuning.calibrator is not None:
            steps = (steps or Steps()).model_copy(update={"outputs": (tuning.calibrator,)})
        return model if steps is None else PreprocessedModel(model, steps)

    def predict_candidates(
        self, task: Task, train: Rows, rows: Rows, candidates: Sequence[Params], threads: int = 1
    ) -> CandidatePredictions:
        inner_task = self.inner_task(task)
        predicted = self.inner.predict_candidates(inner_task, train, rows, candidates, threads)
        if task.spec.tunes_outputs:
            tunings = tune(self.inner, inner_task, train, candidates, threads)
            return predicted._replace(predictions=apply_tunings(predicted.predictions, tunings, task.target))
        steps = self._steps(task)
        return (
            predicted
            if steps is None
            else predicted._replace(predictions=steps.finish(predicted.predictions))
        )

    def resolve(self, given: Mapping[str, Any], task: Task, limits: Limits) -> Params:
        return self.inner.resolve(given, self.inner_task(task), limits)

    def describe(self, params: Params) -> dict[str, Any]:
        return self.inner.describe(params)

    def check_task(self, task: Task) -> None:
        self.inner.check_task(self.inner_task(task))

    def check_costs(self, given: Mapping[str, Any], task: Task) -> None:
        self.inner.check_costs(given, task)

    def check_fit(self, task: Task, rows: Rows, params: Params) -> None:
        self.inner.check_fit(self.inner_task(task), rows, params)

    def draws_inner_splits(self, params: Params) -> bool:
        return self.inner.draws_inner_splits(params)

    def prepare(self, task: Task, threads: int) -> None:
        self.inner.prepare(self.inner_task(task), threads)

    def sharing_groups(self, candidates: Sequence[Params]) -> list[list[int]]:
        return self.inner.sharing_groups(candidates)

    def fit_seconds(self, task: Task, n_rows: int, params: Params) -> float:
        return self.inner.fit_seconds(self.inner_task(task), n_rows, params)

    def least_bytes(self, params: Params) -> float:
        return self.inner.least_bytes(params)

    def rough_cost(self, task: Task, rows: Rows, candidates: Sequence[Params]) -> RoughCost:
        return self.inner.rough_cost(self.inner_task(task), rows, candidates)

    def findings(self, model: Model, params: Params) -> list[Finding]:
        return self.inner.findings(without_steps(model)[0], params)

    def _inputs(self, transformation: Transformation) -> LearnerInputs:
        return transformation.for_splits if self.takes_categories else transformation.for_one_hot

    def _steps(self, task: Task) -> Steps | None:
        transformation = task.transformation
        if transformation is None:
            return None
        outputs = () if transformation.log_y is None else (Exponential(step="exp"),)
        return Steps(columns=self._inputs(transformation).derived, outputs=outputs)
