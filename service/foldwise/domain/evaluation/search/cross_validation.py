"""Score every candidate on every fold, and pick the winner."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Arrays, Flags, Floats, Rows
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.evaluation.estimates.fold_index import FoldIndex
from foldwise.domain.evaluation.estimates.pseudo_values import pseudo_values
from foldwise.domain.evaluation.search.scores import Scores, defined_mean, merit
from foldwise.domain.evaluation.search.trials import Trials
from foldwise.domain.evaluation.setup.grid import Candidate
from foldwise.domain.evaluation.setup.study import Study
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.scoring import score_tallies
from foldwise.domain.metrics.tallies import Tallies
from foldwise.domain.resampling.fold import Folds

# Candidates times rows whose predictions are held at once, at 4 bytes each.
_HELD_AT_ONCE = 2**25


class Leader(NamedTuple):
    """The best candidate of one algorithm, and its out-of-fold predictions."""

    number: int
    predictions: Predictions


@dataclass(frozen=True, eq=False)
class CvRun:
    """The scores of all candidates on one set of folds."""

    fold_index: FoldIndex
    scores: Scores
    samples: Floats
    """(candidates, metrics, parts): scores on parts that share no test row; the folds, if they share none."""
    order: NDArray[np.intp]
    """The winner, then the others from the best down."""
    predictions: Predictions
    """The winner's, for `fold_index.rows`."""
    leaders: dict[str, Leader] = field(default_factory=dict)
    """By algorithm, unless all its candidates failed."""
    seconds: dict[str, float] = field(default_factory=dict)
    """By algorithm, the time that its fits took, added up over all cores."""
    ranks_pooled: bool = False
    """Whether the candidates are ranked by their pooled score, because some fold lacks a class."""

    @property
    def winner(self) -> int:
        return int(self.order[0])


def cross_validate(trials: Trials, folds: Folds) -> CvRun:
    study = trials.study
    table = _ScoreTable(study, FoldIndex.of(study.plan, folds), len(study.candidates))
    groups = _groups(study.candidates, max(len(table.fold_index.rows), len(study.rows)))
    outcomes = trials.run([[study.candidates[number] for number in group] for group in groups], folds)
    algorithms = np.array([candidate.algorithm for candidate in study.candidates])
    leaders: dict[str, Leader] = {}
    seconds = defaultdict[str, float](float)
    for group in groups:
        algorithm = study.candidates[group[0]].algorithm
        by_fold = list(islice(outcomes, len(folds)))
        seconds[algorithm] += sum(float(outcome.get("seconds", 0)) for outcome in by_fold)
        pooled = table.record(group, by_fold)
        order = table.ranking()
        best = int(order[algorithms[order] == algorithm][0])
        if pooled is not None and best in group:
            leaders[algorithm] = Leader(best, pooled.of_models([group.index(best)]).trimmed())
    next(outcomes, None)
    if not leaders:
        raise InvalidInput(f"No candidate could be fitted: {table.scores.errors[0]}")
    order = table.ranking()
    leader, predictions = leaders[study.candidates[order[0]].algorithm]
    if study.request.select == "one_se" and (winner := table.smallest_within_one_se(order)) != leader:
        order = np.concatenate([[winner], order[order != winner]])
        again = trials.of_winner(study.candidates[winner], folds)
        predictions = Predictions.joined([Predictions.from_arrays(outcome) for outcome in again], axis=1)
    return CvRun(
        table.fold_index,
        table.scores,
        table.samples,
        order,
        predictions,
        leaders,
        dict(seconds),
        table.ranks_pooled,
    )


def score_external(study: Study, predictions: Predictions) -> CvRun:
    table = _ScoreTable(study, FoldIndex.of(study.plan, study.folds), 1)
    unknown = {"train": np.full((1, len(study.metrics)), np.nan), "n_leaves": np.full(1, np.nan)}
    outcomes = [
        {"test": table.score(predictions, part), "converged": np.array(True), **unknown}
        | predictions.at(part).trimmed().to_arrays()
        for part in table.fold_index.parts()
    ]
    table.record([0], outcomes)
    return CvRun(table.fold_index, table.scores, table.samples, table.ranking(), predictions)


def _groups(candidates: Sequence[Candidate], n_rows: int) -> list[list[int]]:
    """The candidates that are fitted together."""
    by_algorithm = defaultdict[str, dict[int, list[int]]](dict)
    for number, candidate in enumerate(candidates):
        by_algorithm[candidate.algorithm].setdefault(candidate.fit, []).append(number)
    groups = []
    for by_fit in by_algorithm.values():
        fits = list(by_fit.values())
        distinct = [candidates[numbers[0]] for numbers in fits]
        for sharing in distinct[0].learner.sharing_groups([candidate.resolved for candidate in distinct]):
            groups.append([number for position in sharing for number in fits[position]])
    size = max(1, _HELD_AT_ONCE // n_rows)
    return [group[start : start + size] for group in groups for start in range(0, len(group), size)]


class _ScoreTable:
    """The scores are filled in a group at a time, so that only one group's predictions are in memory."""

    def __init__(self, study: Study, fold_index: FoldIndex, n_candidates: int) -> None:
        self.study, self.fold_index = study, fold_index
        self.y, self.weight = study.task.y[fold_index.rows], study.task.weights_at(fold_index.rows)
        self.scores = Scores.blank(n_candidates, len(study.metrics), len(fold_index.n_test))
        # Until it is scored a candidate counts as failed, and so cannot lead.
        self.scores.errors[:] = "It was not tried."
        self.samples, self.blocks = self.scores.folds, []
        self.ranks_pooled = n_candidates > 1 and self._fold_means_favour_common_classes()
        self.scorable = self._scorable_folds()
        if self.ranks_pooled:
            self.samples = self.samples.copy()
        if n_candidates > 1 and not fold_index.folds_are_samples:
            self.blocks = fold_index.blocks(study.table, study.request.seed)
            self.samples = np.full((n_candidates, len(study.metrics), len(self.blocks)), np.nan)

    def _fold_means_favour_common_classes(self) -> bool:
        """Say whether the first metric averages over the classes, and some fold lacks one of them."""
        metric, fold_index = self.study.metrics[0], self.fold_index
        if metric.needs != "labels" or not metric.by_class or metric.needs_positive:
            return False
        # The mean of one-row folds is the pooled score already, and periods are meant to count equally.
        if fold_index.one_row_folds or fold_index.plan.ordered:
            return False
        n_classes = len(np.unique(self.y))
        return any(len(np.unique(self.y[part])) < n_classes for part in fold_index.parts())

    def _scorable_folds(self) -> Flags:
        """The folds on which a perfect model has a score. Only there does an undefined one count as a fault.

        In a fold with no positive row, F1 is undefined for a perfect model and 0 for one with a false alarm.
        """
        fold_index, n_classes = self.fold_index, len(self.study.task.target.classes)
        if self.ranks_pooled:
            return np.zeros(len(fold_index.n_test), np.bool_)
        if fold_index.one_row_folds or self.study.metrics[0].needs != "labels" or len(self.scores.mean) == 1:
            return np.full(len(fold_index.n_test), not fold_index.one_row_folds)
        truth = Predictions(
            np.eye(n_classes), self.y.astype(np.int32)[None], np.arange(n_classes, dtype=np.int32)
        )
        return np.isfinite([self.score(truth, part, [0])[0, 0] for part in fold_index.parts()])

    def score(self, predictions: Predictions, part: slice | Rows, wanted: Sequence[int] = ()) -> Floats:
        metrics = [self.study.metrics[at] for at in wanted] or self.study.metrics
        return score_tallies(metrics, self._tallies(predictions, part)).T

    def record(self, group: list[int], outcomes: list[Arrays]) -> Predictions | None:
        """Takes one outcome a fold. Gives the group's out-of-fold predictions, unless it failed."""
        scores = self.scores
        scores.errors[group] = next((str(outcome["error"]) for outcome in outcomes if "error" in outcome), "")
        if scores.errors[group[0]]:
            return None

        def by_fold(name: str) -> Floats:
            return np.stack([outcome[name] for outcome in outcomes], axis=-1)

        predictions = Predictions.joined([Predictions.from_arrays(outcome) for outcome in outcomes], axis=1)
        scores.folds[group] = by_fold("test")
        scores.train[group] = defined_mean(by_fold("train"))
        scores.n_leaves[group] = defined_mean(by_fold("n_leaves"))
        scores.converged[group] = by_fold("converged").all()
        pooled = self.score(predictions, slice(None))
        if self.fold_index.one_row_folds:
            # A row's absence lowers its own class's score, so pooled ranks are biased against the truth.
            pooled[:, [metric.ranks for metric in self.study.metrics]] = np.nan
        scores.pooled[group] = pooled
        scores.mean[group] = pooled if self.fold_index.one_row_folds else defined_mean(scores.folds[group])
        if self.blocks:
            wanted = self.study.estimated
            by_block = [self.score(predictions, block, wanted) for block in self.blocks]
            self.samples[np.ix_(group, wanted)] = np.stack(by_block, axis=-1)
        elif self.ranks_pooled:
            self.samples[group] = scores.folds[group]
        if self.ranks_pooled:
            parts = [self._tallies(predictions, part) for part in self.blocks or self.fold_index.parts()]
            self.samples[group, 0] = pseudo_values(self.study.metrics[0], parts)
        return predictions

    def _tallies(self, predictions: Predictions, part: slice | Rows) -> Tallies:
        weight = None if self.weight is None else self.weight[part]
        return Tallies(Outcomes(self.study.task.target, self.y[part], predictions.at(part)), weight)

    def ranking(self) -> NDArray[np.intp]:
        return self.scores.ranking(self.study.metrics[0], self.scorable, self.ranks_pooled)

    def smallest_within_one_se(self, order: NDArray[np.intp]) -> int:
        best, scores = order[0], self.scores
        samples = self.samples[best, 0][np.isfinite(self.samples[best, 0])]
        standard_error = samples.std(ddof=1) / np.sqrt(len(samples)) if len(samples) > 1 else 0
        merits = merit(self.study.metrics[0], scores.deciding(self.ranks_pooled)[order])
        n_undefined = scores.count_undefined(self.scorable)[order]
        close = (
            (merits >= merits[0] - standard_error)
            & (n_undefined == n_undefined[0])
            & (scores.errors[order] == "")
        )
        return int(order[close][scores.n_leaves[order[close]].argmin()])
