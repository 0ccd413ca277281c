"""Compare the algorithms of one search: each by its best candidate, corrected for how many it tried."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.errors import FoldwiseError
from foldwise.domain.evaluation.estimates.comparison import compare_jobs
from foldwise.domain.evaluation.estimates.estimate import estimate_metrics
from foldwise.domain.evaluation.estimates.held_out import held_out_value
from foldwise.domain.evaluation.estimates.optimism import optimism_by_metric, without_optimism
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.evaluation.result import Difference, Estimate, LeaderboardRow
from foldwise.domain.evaluation.search.cross_validation import CvRun, Leader, cross_validate
from foldwise.domain.evaluation.search.scores import merit
from foldwise.domain.evaluation.search.trials import Trials
from foldwise.domain.evaluation.setup.grid import Candidate
from foldwise.domain.evaluation.setup.study import Study
from foldwise.domain.learners.model import Model
from foldwise.domain.learners.portfolio import READABLE
from foldwise.domain.metrics.compare.answer import Pair
from foldwise.domain.metrics.inputs.requests import CompareRequest
from foldwise.domain.resampling.fold import Folds


class ReadableTree(NamedTuple):
    """The best single tree of an `auto` search that another algorithm has won."""

    candidate: Candidate
    model: Model
    out_of_fold: OutOfFold


def search_folds(trials: Trials, folds: Folds) -> CvRun:
    """Score all candidates and pick the winner.

    A user's grid is won by the best mean score. `auto` is won by the algorithm with the best corrected
    score, so that an algorithm gains nothing by having more candidates in the portfolio.
    """
    study = trials.study
    cv_run = cross_validate(trials, folds)
    if not study.request.is_auto:
        return cv_run
    best = cv_run.leaders[_best_first(study, _evidence(study, cv_run))[0]]
    order = np.concatenate([[best.number], cv_run.order[cv_run.order != best.number]])
    return replace(cv_run, order=order, predictions=best.predictions)


def leaderboard(study: Study, cv_run: CvRun, threads: int) -> list[LeaderboardRow] | None:
    """The winner's algorithm comes first, then the others by their estimates, then those that failed."""
    if len(cv_run.seconds) < 2 and not study.request.is_auto:
        return None
    winner = study.candidates[cv_run.winner].algorithm
    leaders = cv_run.leaders | {winner: Leader(cv_run.winner, cv_run.predictions)}
    evidence = _evidence(study, replace(cv_run, leaders=leaders))
    metric = study.metrics[0]
    rows = []
    for algorithm in dict.fromkeys([winner, *_best_first(study, evidence), *cv_run.seconds]):
        numbers = _candidates_of(study, cv_run, algorithm)
        estimate = Estimate(metric=metric.name, value=None, ci=None, method="resampling")
        pair = None
        if algorithm in evidence:
            estimate = estimate_metrics(study, evidence[algorithm], None, None).by_metric[metric.name]
            if algorithm != winner:
                pair = _compared(study, {name: evidence[name] for name in (algorithm, winner)}, threads)
        params = study.candidates[numbers[0]].params
        rows.append(
            LeaderboardRow(
                algorithm=algorithm,
                params={name: value for name, value in params.items() if name != "algorithm"},
                estimate=estimate,
                tied_with_best=algorithm == winner or (None if pair is None else pair.winner != winner),
                difference=None if pair is None else Difference(value=pair.difference, ci=pair.ci),
                n_candidates=len(numbers),
                seconds=round(cv_run.seconds[algorithm], 3),
                error=cv_run.scores.errors[numbers[0]] or None,
            )
        )
    return rows


def readable_tree(study: Study, cv_run: CvRun, threads: int) -> ReadableTree | None:
    leader = cv_run.leaders.get(READABLE)
    if not study.request.is_auto or leader is None or leader.number == cv_run.winner:
        return None
    candidate = study.candidates[leader.number]
    model = candidate.learner.fit(study.task, study.rows, candidate.resolved, threads)
    return ReadableTree(candidate, model, OutOfFold.of(study.task, cv_run.fold_index, leader.predictions))


def _candidates_of(study: Study, cv_run: CvRun, algorithm: str) -> list[int]:
    """Give the numbers of an algorithm's candidates, best first."""
    return [number for number in cv_run.order.tolist() if study.candidates[number].algorithm == algorithm]


def _evidence(study: Study, cv_run: CvRun) -> dict[str, OutOfFold]:
    """Give the predictions of each algorithm's best candidate, with the optimism of having picked it."""
    evidence = {}
    for algorithm, leader in cv_run.leaders.items():
        task = study.candidates[leader.number].deciding(study.task)
        samples = cv_run.samples[_candidates_of(study, cv_run, algorithm)]
        optimism = optimism_by_metric(samples, study.metrics, study.request.seed)
        evidence[algorithm] = replace(
            OutOfFold.of(task, cv_run.fold_index, leader.predictions), optimism=optimism
        )
    return evidence


def _best_first(study: Study, evidence: dict[str, OutOfFold]) -> list[str]:
    metric = study.metrics[0]
    values = [
        without_optimism(metric, held_out_value(metric, one), one.optimism.get(metric.name, 0))
        for one in evidence.values()
    ]
    algorithms = list(evidence)
    return [algorithms[i] for i in np.argsort(-merit(metric, np.array(values)), kind="stable")]


def _compared(study: Study, pair: dict[str, OutOfFold], threads: int) -> Pair | None:
    """Run the paired test of /metrics/compare. Give None where the metric is too often undefined for it."""
    request = CompareRequest(beta=study.request.beta, seed=study.request.seed)
    try:
        comparison = compare_jobs(
            pair, study.table, study.metrics[0].name, request, (), study.limits, threads
        )
    except FoldwiseError:
        return None
    return comparison.pairs[0]
