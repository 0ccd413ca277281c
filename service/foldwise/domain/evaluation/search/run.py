"""Run a whole cross-validation job: search, refit the winner, estimate its score and diagnose it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.table import Table
from foldwise.domain.evaluation.diagnostics.baseline import baseline_scores
from foldwise.domain.evaluation.diagnostics.bias_variance import bias_variance
from foldwise.domain.evaluation.diagnostics.data_findings import data_findings
from foldwise.domain.evaluation.diagnostics.diagnosis import diagnose, training_scores
from foldwise.domain.evaluation.diagnostics.fold_importances import fold_importances
from foldwise.domain.evaluation.diagnostics.learning_curve import learning_curve
from foldwise.domain.evaluation.diagnostics.search_findings import search_findings
from foldwise.domain.evaluation.estimates.estimate import check_requirement, estimate_metrics
from foldwise.domain.evaluation.estimates.fold_index import FoldIndex
from foldwise.domain.evaluation.estimates.held_out import held_out_value
from foldwise.domain.evaluation.estimates.optimism import optimism_by_metric
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.evaluation.estimates.point632 import point632
from foldwise.domain.evaluation.request import BiasVariancePlan, LearningCurvePlan
from foldwise.domain.evaluation.result import (
    CandidateResult,
    Diagnosis,
    MetricValues,
    NestedResult,
    OuterFold,
    SearchResult,
)
from foldwise.domain.evaluation.search.cross_validation import CvRun, score_external
from foldwise.domain.evaluation.search.cv_results import CvResults
from foldwise.domain.evaluation.search.executor import Executor
from foldwise.domain.evaluation.search.leaderboard import (
    ReadableTree,
    leaderboard,
    readable_tree,
    search_folds,
)
from foldwise.domain.evaluation.search.nested import Nested, nested_search
from foldwise.domain.evaluation.search.trials import Trials
from foldwise.domain.evaluation.setup.grid import Candidate
from foldwise.domain.evaluation.setup.study import Study
from foldwise.domain.learners.model import Model
from foldwise.domain.learners.registry import find_learner
from foldwise.domain.learners.tuning.threshold import implied_threshold
from foldwise.domain.metrics.inputs.outputs import metrics_served
from foldwise.domain.metrics.metric import defined
from foldwise.domain.metrics.registry import find_metric


class SearchOutcome(NamedTuple):
    result: SearchResult
    """Its `model_id`, `tree_id` and `feature_importances` are filled in when the model is stored."""
    cv_results: CvResults
    out_of_fold: OutOfFold
    nested: OutOfFold | None
    """The predictions for the outer folds."""
    winner: Candidate | None
    model: Model | None
    """The winner, fitted on all rows but those of `test`."""
    readable: ReadableTree | None = None


def run_search(study: Study, executor: Executor) -> SearchOutcome:
    trials, request, target = Trials(study, executor), study.request, study.task.target
    executor.report(0, study.n_fits)
    for algorithm in {candidate.algorithm for candidate in study.candidates}:
        find_learner(algorithm).prepare(study.task, executor.threads)
    cv_run = (
        search_folds(trials, study.folds) if study.external is None else score_external(study, study.external)
    )
    winner = study.candidates[cv_run.winner] if study.candidates else None
    task = winner.deciding(study.task) if winner else study.task
    optimism = optimism_by_metric(cv_run.samples[cv_run.order], study.metrics, request.seed)
    out_of_fold = replace(OutOfFold.of(task, cv_run.fold_index, cv_run.predictions), optimism=optimism)
    model = tested = nested = curve = decomposition = importances = None
    if winner is not None:
        model = winner.learner.fit(task, study.rows, winner.resolved, executor.threads)
        # Each fold has made its decisions by its own threshold, and this is the one that the model keeps.
        out_of_fold = replace(out_of_fold, target=model.target)
        tested = _on_test_rows(trials, model)
        if request.nested is not None and study.outer_folds is not None:
            nested = nested_search(trials, request.nested, study.outer_folds)
        if isinstance(request.learning_curve, LearningCurvePlan):
            curve = learning_curve(trials, winner, request.learning_curve)
        if isinstance(request.bias_variance, BiasVariancePlan):
            decomposition = bias_variance(trials, winner, request.bias_variance)
        if request.importances:
            importances = fold_importances(trials, winner)

    estimates, caveats = estimate_metrics(study, out_of_fold, tested, nested.out_of_fold if nested else None)
    requirements = [check_requirement(r, estimates[find_metric(r.metric).name]) for r in request.require]
    baseline = baseline_scores(study, cv_run.fold_index)
    findings = [*task.findings, *data_findings(study, cv_run.fold_index), *search_findings(study, cv_run)]
    findings += caveats
    test = None if tested is None else _values(study, tested)
    if test is not None:
        findings += [m.undefined(" on the test rows") for m in study.metrics if test[m.name] is None]
    cv_results = CvResults(
        [study.candidates[number].params for number in cv_run.order] if winner else [{}],
        [metric.name for metric in study.metrics],
        cv_run.scores.in_order(cv_run.order),
    )
    estimated = estimates[study.metrics[0].name]
    diagnosis = diagnose(study.metrics[0], estimated, baseline[0], training_scores(study, cv_run))
    result = SearchResult(
        estimate=estimated,
        best=_best(trials, cv_run, cv_results.at(0)),
        leaderboard=leaderboard(study, cv_run, executor.threads),
        baseline=MetricValues(metrics=_named(study, baseline)),
        diagnosis=_with_next_step(study, diagnosis),
        test=None if test is None else MetricValues(metrics=test),
        nested=None if nested is None else _nested_result(study, nested),
        passed=all(requirement.passed for requirement in requirements) if requirements else None,
        requirements=requirements,
        permutation_importances=importances,
        learning_curve=curve,
        bias_variance=decomposition,
        task=target.task,
        classes=list(target.classes) or None,
        positive_label=request.positive_label,
        threshold=_threshold_in_use(out_of_fold),
        n_rows=len(task.rows),
        n_candidates=len(cv_run.order),
        n_folds=len(study.folds),
        warnings=findings,
    )
    readable = readable_tree(study, cv_run, executor.threads)
    executor.report(study.n_fits, study.n_fits)
    return SearchOutcome(
        result, cv_results, out_of_fold, nested.out_of_fold if nested else None, winner, model, readable
    )


def _with_next_step(study: Study, diagnosis: Diagnosis | None) -> Diagnosis | None:
    """Point a user who took the default model to the search that compares algorithms."""
    if diagnosis is None or not study.request.takes_default_model:
        return diagnosis
    advice = 'This is one unpruned tree; "algorithm": "auto" compares it with other models.'
    return diagnosis.model_copy(update={"message": f"{diagnosis.message} {advice}"})


def _threshold_in_use(record: OutOfFold) -> float | None:
    """A support vector machine, or an external model's `y_pred`, may decide by a rule of its own."""
    target, predictions = record.target, record.predictions
    if target.positive is None or target.threshold is not None:
        return target.threshold
    if "probabilities" not in metrics_served(predictions, target):
        return None
    labels = predictions.labels
    has_own_rule = labels is not None and not np.array_equal(labels, target.decide(predictions.values))
    return None if has_own_rule else implied_threshold(target)


def _on_test_rows(trials: Trials, model: Model) -> OutOfFold | None:
    study, rows = trials.study, trials.study.test_rows
    if rows is None or study.request.test is None:
        return None
    predictions = model.predict(Table(study.task.features, study.table.n_rows), rows, trials.executor.threads)
    fold_index = FoldIndex(study.request.test, rows, np.array([len(study.rows)]), np.array([len(rows)]))
    # The model's own target holds its threshold, whether that was given, searched or chosen by the fit.
    return OutOfFold.of(replace(study.task, target=model.target), fold_index, predictions)


def _best(trials: Trials, cv_run: CvRun, best: CandidateResult) -> CandidateResult:
    if trials.study.external is not None or not trials.study.plan.with_replacement:
        return best
    summaries = {
        name: best.metrics[name].model_copy(
            update={"point632": defined(plain), "point632_plus": defined(plus)}
        )
        for name, plain, plus in zip(best.metrics, *point632(trials, cv_run), strict=True)
    }
    return best.model_copy(update={"metrics": summaries})


def _nested_result(study: Study, nested: Nested) -> NestedResult:
    folds = [
        OuterFold(params=winner.params, metrics=_named(study, scores))
        for winner, scores in zip(nested.winners, nested.scores.T, strict=True)
    ]
    return NestedResult(metrics=_values(study, nested.out_of_fold), folds=folds)


def _values(study: Study, evidence: OutOfFold) -> dict[str, float | None]:
    return _named(study, np.array([held_out_value(metric, evidence) for metric in study.metrics]))


def _named(study: Study, values: Floats) -> dict[str, float | None]:
    return {metric.name: defined(value) for metric, value in zip(study.metrics, values, strict=True)}
