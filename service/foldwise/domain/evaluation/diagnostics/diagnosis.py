"""Say whether the winner shows no signal, underfits, overfits or fits well, and what to try next.

Scores are compared as skill scores, on which the best constant prediction has 0 and a perfect model has 1.
"""

from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.figures import number, span
from foldwise.domain.evaluation.result import Diagnosis, Estimate
from foldwise.domain.evaluation.search.cross_validation import CvRun
from foldwise.domain.evaluation.setup.study import Study
from foldwise.domain.metrics.metric import Metric

# A model with less skill than this on its own training rows has learned little.
_LEAST_TRAINING_SKILL = 0.2
# A model overfits if it keeps less than this share of its training skill on new rows,
_LEAST_SHARE_KEPT = 2 / 3
# and loses more than this much skill.
_LEAST_SKILL_LOST = 0.05
# With more training skill than this, overfitting may be what hides a signal.
_CLOSE_FIT = 0.5
# Two candidates whose training skill differs by less than this count as equally flexible.
_SAME_SKILL = 0.001


class TrainingScores(NamedTuple):
    """Scores on the training rows, which measure how flexible a model is whatever its algorithm."""

    winner: float
    """The winner's first metric. It is NaN for an external model."""
    rejected: Floats
    """The first metric of each candidate that lost."""
    auc: float = np.nan
    """The winner's AUC, if there are two classes and the job measures it."""


def training_scores(study: Study, cv_run: CvRun) -> TrainingScores:
    train = cv_run.scores.train
    winner = cv_run.winner
    # A candidate that differs from the winner only in its threshold is the same fitted model.
    others = [
        position
        for position, candidate in enumerate(study.candidates)
        if candidate.fit != study.candidates[winner].fit
    ]
    # DeLong's test is for an AUC and nothing else, under whichever name the request asks for it.
    aucs = [position for position, metric in enumerate(study.metrics) if metric.paired_test == "delong"]
    auc = train[winner, aucs[0]] if aucs and study.task.target.positive is not None else np.nan
    return TrainingScores(train[winner, 0], train[others, 0], auc)


def diagnose(metric: Metric, estimate: Estimate, baseline: float, train: TrainingScores) -> Diagnosis | None:
    """Give None if a score is undefined, or if an external model beats the constant."""
    perfect = metric.bounds[1] if metric.higher_is_better else metric.bounds[0]
    if estimate.value is None or not np.isfinite([baseline, perfect]).all():
        return None
    figures = _figures(estimate, baseline, train.winner)
    if perfect == baseline:
        return Diagnosis(verdict="no_signal", message=f"{figures} No model can beat that constant.")

    def skill(score: float) -> float:
        return (score - baseline) / (perfect - baseline)

    estimated = skill(estimate.value)
    lowest, highest = sorted(map(skill, estimate.ci)) if estimate.ci else (estimated, estimated)
    learned = skill(train.winner)
    # With costs or a rare class, even a model that ranks the rows well gains little on the predicted class.
    ranks_well = metric.needs == "labels" and 2 * train.auc - 1 >= _LEAST_TRAINING_SKILL
    learns_little = learned < _LEAST_TRAINING_SKILL and not ranks_well
    overfits = (
        learned >= _LEAST_TRAINING_SKILL
        and estimated < _LEAST_SHARE_KEPT * learned
        and learned - estimated > _LEAST_SKILL_LOST
        and learned > highest
    )
    rejected_simpler = any(skill(score) < learned - _SAME_SKILL for score in train.rejected)
    rejected_more_flexible = any(skill(score) > learned + _SAME_SKILL for score in train.rejected)

    if lowest <= 0:
        advice = "More rows or better features may help."
        if learned > _CLOSE_FIT and not rejected_simpler:
            advice = "It fits its training rows far better, so try a simpler model, or more rows."
        elif learns_little and not len(train.rejected):
            advice = "It learns little even from its training rows, so try another model or better features."
        message = f"{figures} The model is not shown to beat the constant. {advice}"
        return Diagnosis(verdict="no_signal", message=message)
    if np.isnan(learned):
        return None
    if overfits:
        advice = "Try a simpler model, or more rows."
        if rejected_simpler:
            advice = "The search has rejected candidates that learn less, so try more rows."
        message = f"{figures} Much of what the model learns does not hold on new rows. {advice}"
        return Diagnosis(verdict="overfit", message=message)
    if learns_little and rejected_more_flexible:
        message = (
            f"{figures} The gain is small, but the search has rejected candidates that fit the training "
            "rows more closely, so a larger gain needs better features."
        )
        return Diagnosis(verdict="good", message=message)
    if learns_little:
        model = (
            "a model more flexible than any in this search" if len(train.rejected) else "a more flexible one"
        )
        message = (
            f"{figures} The model learns little even from its training rows. Try {model}, or better features."
        )
        return Diagnosis(verdict="underfit", message=message)
    return Diagnosis(
        verdict="good", message=f"{figures} The model beats the constant, with no clear overfitting."
    )


def _figures(estimate: Estimate, baseline: float, train: float) -> str:
    interval = f" (95% interval {span(estimate.ci)})" if estimate.ci else ""
    on_training_rows = f"{number(train)} on the training rows and " if np.isfinite(train) else ""
    return (
        f"{estimate.metric} is {on_training_rows}an estimated {number(estimate.value)}{interval} on new "
        f"rows, against {number(baseline)} for a constant prediction."
    )
