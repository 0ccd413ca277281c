"""Allow for the rare rows on which a challenger alone errs, and which a small sample may lack.

A bootstrap sees only the errors that were drawn, so without this a challenger that misses one positive in
ten would pass whenever the few positives at hand happened to be found.
"""

import math
from collections.abc import Callable

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.metrics.intervals.delong import auc_influence
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.sample import Sample, normal_quantile
from foldwise.domain.metrics.scoring import score, score_tallies
from foldwise.domain.metrics.tallies import Tallies

_CLASSES_TRIED = 3


def widened(reach: float, error_size: float, level: float) -> float:
    """Turn how far a normal interval reaches into how far a score interval does.

    If the truth is worse by x, then x / `error_size` errors were missed, and they add x * `error_size` to
    the variance. With no errors seen this allows for 3.84 of them, as Wilson's interval does at 95%.
    """
    half = normal_quantile(level) ** 2 * error_size / 2
    return half + math.hypot(reach, half)


def error_size(metric: Metric, champion: Sample, challenger: Sample) -> float:
    """Return how much one row that only the challenger gets wrong costs it, or 0 if that is not known."""
    if metric.needs == "labels":
        return _of_one_wrong_label(metric, challenger)
    if metric.row_losses is not None:
        return _of_one_wrong_probability(metric.row_losses, champion, challenger)
    if metric.needs == "numbers":
        return _of_the_worst_number(metric, champion, challenger)
    if metric.paired_test == "delong" and champion.outcomes.target.positive is not None:
        of_champion, of_challenger = (
            auc_influence(one.outcomes, one.weight) for one in (champion, challenger)
        )
        return max(float((of_champion - of_challenger).max()), 0)
    return 0


def outlier_size(metric: Metric, champion: Sample, challenger: Sample) -> float:
    """Return how much one more outlier would cost the challenger on a metric of squared errors.

    A model that learned from outliers makes rare wild predictions, which most samples lack. The outlier is
    taken to be as large as the excess of the largest squared error over that of as many normal errors, which
    is about 2 ln(n) times their mean. It is no larger than the two models' widest disagreement could make it.
    """
    if metric.robust_alternative is None:
        return 0
    weight, n_rows = champion.weight, champion.size
    errors = np.array([one.outcomes.errors[0] for one in (champion, challenger)])
    mean_squares = np.square(errors) @ weight
    largest = np.abs(errors[:, weight > 0]).max()
    disagreement = np.ptp(errors[:, weight > 0], axis=0).max()
    excess = largest**2 - 2 * math.log(n_rows) * mean_squares.min()
    extra = min(excess, (largest + disagreement) ** 2 - largest**2)
    if not (extra > 0 and mean_squares[1] > 0):
        return 0
    # Stretching all the errors adds as much to their mean square as the outlier would.
    stretch = math.sqrt(1 + extra / n_rows / mean_squares[1])
    target, y = challenger.outcomes.target, challenger.outcomes.y
    scores = [
        score([metric], target, y, Predictions.of_one_model((y + factor * errors[1])[:, None]), weight)
        for factor in (1, stretch)
    ]
    return float(np.nan_to_num(np.ptp(scores)))


def _of_the_worst_number(metric: Metric, champion: Sample, challenger: Sample) -> float:
    """Return how far the gap moves if the row that most favours the champion occurs twice."""
    extra = np.square(challenger.outcomes.errors[0]) - np.square(champion.outcomes.errors[0])
    weights = np.tile(champion.weight, (2, 1))
    weights[1, (champion.weight * extra).argmax()] *= 2
    old, new = (score_tallies([metric], Tallies(one.outcomes, weights))[0] for one in (champion, challenger))
    return float(np.nan_to_num(np.ptp(new - old)))


def _of_one_wrong_label(metric: Metric, sample: Sample) -> float:
    """Add a row of one of the rarest classes, and score it as predicted rightly and wrongly."""
    outcomes = sample.outcomes
    n_classes = len(outcomes.target.classes)
    by_size = np.argsort(np.bincount(outcomes.truth, sample.weight, n_classes))
    weight = np.append(sample.weight, 1 / sample.size)
    sizes = [0.0]
    for code in by_size[:_CLASSES_TRIED]:
        wrong = by_size[by_size != code][-1]
        index = np.array([np.append(outcomes.predicted, label) for label in (code, wrong)], np.int32)
        predictions = Predictions(np.empty((n_classes, 0)), index, np.arange(n_classes, dtype=np.int32))
        scores = score([metric], outcomes.target, np.append(outcomes.y, code), predictions, weight)
        sizes.append(float(np.ptp(scores)))
    return float(np.nanmax(sizes))


def _of_one_wrong_probability(
    row_losses: Callable[[Outcomes], Floats], champion: Sample, challenger: Sample
) -> float:
    """Average the challenger's extra losses by their share of the variance, if the champion is right."""
    outcomes = champion.outcomes
    second_moment = third_moment = 0.0
    for code in range(len(outcomes.target.classes)):
        extra = (
            row_losses(_supposing(challenger.outcomes, code))[0] - row_losses(_supposing(outcomes, code))[0]
        )
        extra = champion.weight * extra.clip(min=0)
        chance = outcomes.values[outcomes.index[0], code]
        second_moment += float(chance @ extra**2)
        third_moment += float(chance @ extra**3)
    return third_moment / second_moment if second_moment else 0


def _supposing(outcomes: Outcomes, code: int) -> Outcomes:
    """Return the outcomes if every row's class were `code`."""
    truth = np.full(len(outcomes.y), float(code))
    return Outcomes(outcomes.target, truth, Predictions(outcomes.values, outcomes.index))
