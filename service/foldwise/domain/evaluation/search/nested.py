"""Nested cross-validation: run the whole search within each outer training part."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Arrays, Floats
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.evaluation.estimates.fold_index import FoldIndex
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.evaluation.search.leaderboard import search_folds
from foldwise.domain.evaluation.search.trials import Trials
from foldwise.domain.evaluation.setup.grid import Candidate
from foldwise.domain.resampling.fold import Folds
from foldwise.domain.resampling.nesting import inner_folds
from foldwise.domain.resampling.plans import Plan


class Nested(NamedTuple):
    winners: Sequence[Candidate]
    scores: Floats
    """The winners' scores, of shape (metrics, outer folds)."""
    out_of_fold: OutOfFold


def nested_search(trials: Trials, plan: Plan, outer_folds: Folds) -> Nested:
    study = trials.study
    task = study.task
    winners = []
    outcomes: list[Arrays] = []
    for fold in outer_folds:
        inner = inner_folds(study.plan, study.split_data.at(fold.train), study.limits)
        winners.append(study.candidates[search_folds(trials, inner).winner])
        outcomes.extend(trials.of_winner(winners[-1], [fold]))
    predictions = Predictions.joined([Predictions.from_arrays(outcome) for outcome in outcomes], axis=1)
    scores = np.column_stack([outcome["test"][0] for outcome in outcomes])
    return Nested(winners, scores, OutOfFold.of(task, FoldIndex.of(plan, outer_folds), predictions))
