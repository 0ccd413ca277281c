"""The plots of a finished cross-validation job, from its winner's out-of-fold predictions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.evaluation.result import SearchResult
from foldwise.domain.evaluation.search.cv_results import CvResults
from foldwise.domain.metrics.curves.calibration import calibration_curve
from foldwise.domain.metrics.curves.cost import cost_curve
from foldwise.domain.metrics.curves.gains import GainsCurve, gains_curve
from foldwise.domain.metrics.curves.precision_recall import precision_recall_curve
from foldwise.domain.metrics.curves.roc import roc_curve
from foldwise.domain.metrics.curves.scored import Scored
from foldwise.render.confusion import out_of_fold_confusion
from foldwise.render.importances import job_importances
from foldwise.render.plots import JobPlot, curves, errors, fit
from foldwise.render.plots.importance import importance_plot

_MAX_TOTAL_POINTS = 10_000
_MIN_POINTS = 50


@dataclass(frozen=True)
class FinishedJob:
    """A job's result, its winner's out-of-fold predictions, and the scores of all its candidates."""

    result: SearchResult
    record: OutOfFold
    cv_results: CvResults


def job_plot(job: FinishedJob, name: JobPlot) -> Figure:
    """A plot that does not apply to this job is refused with the reason."""
    return _PLOTS[name](job)


def _roc(job: FinishedJob) -> Figure:
    points = _points_per_curve(job)
    return curves.roc_plot([roc_curve(scored, max_points=points) for scored in _each_class(job.record)])


def _precision_recall(job: FinishedJob) -> Figure:
    points = _points_per_curve(job)
    traced = [precision_recall_curve(scored, max_points=points) for scored in _each_class(job.record)]
    return curves.precision_recall_plot(traced)


def _points_per_curve(job: FinishedJob) -> int:
    share = _MAX_TOTAL_POINTS // max(len(job.record.target.classes), 1)
    return min(curves.MAX_POINTS, max(share, _MIN_POINTS))


def _cost(job: FinishedJob) -> Figure:
    scored = next(_each_class(job.record))
    if job.record.target.positive is None:
        raise InvalidInput("A cost curve is for two classes; for this job, plot confusion or roc.")
    return curves.cost_plot(cost_curve(scored))


def _calibration(job: FinishedJob) -> Figure:
    """Plot the positive class's probability or, with more classes, that of each row's likeliest class."""
    record = job.record
    scores = _scores(record)
    positive = record.target.positive
    if scores.min() < 0 or scores.max() > 1 + 1e-9:
        raise InvalidInput("A calibration curve needs probabilities, and this job's scores are not.")
    chosen = scores.argmax(axis=1) if positive is None else np.full(len(scores), positive)
    label = None if positive is None else record.target.classes[positive]
    probabilities = scores[np.arange(len(scores)), chosen].clip(max=1)
    scored = Scored(record.y == chosen, probabilities, record.weight, label)
    # Bins of equal width would put nearly all the rows of a rare class's model into the first.
    return curves.calibration_plot(calibration_curve(scored, strategy="quantile"))


def _gains(job: FinishedJob) -> Figure:
    return curves.gains_plot(_gains_curve(job.record))


def _net_benefit(job: FinishedJob) -> Figure:
    curve = _gains_curve(job.record)
    if not curve.net_benefit:
        raise InvalidInput("Net benefit needs probabilities, and this job's scores are not.")
    return curves.net_benefit_plot(curve)


def _gains_curve(record: OutOfFold) -> GainsCurve:
    scored = next(_each_class(record))
    if record.target.positive is None:
        raise InvalidInput("Gains and net benefit are for two classes; for this job, plot confusion or roc.")
    return gains_curve(scored)


def _scores(record: OutOfFold) -> Floats:
    if not record.target.classes:
        raise InvalidInput("That plot is for classification; for this job, plot residuals.")
    if not record.predictions.values.shape[1]:
        raise InvalidInput("That plot needs scores, and this job was given no y_score.")
    scores: Floats = record.predictions.values[record.predictions.index[0]]
    return scores


def _each_class(record: OutOfFold) -> Iterator[Scored]:
    """Yield the scores of the positive class or, with more classes, of each class against the rest."""
    scores = _scores(record)
    target = record.target
    if record.fold_index.one_row_folds:
        raise InvalidInput("Each fold has one row, and pooling them biases that curve; use kfold.")
    # A curve expects the positive class in the second row and column of the cost matrix.
    costs = target.costs[::-1, ::-1] if target.costs is not None and target.positive == 0 else target.costs
    for code in range(len(target.classes)) if target.positive is None else [target.positive]:
        own_costs = None if target.positive is None else costs
        yield Scored(record.y == code, scores[:, code], record.weight, target.classes[code], own_costs)


def _confusion(job: FinishedJob) -> Figure:
    record = job.record
    if not record.target.classes:
        raise InvalidInput("A confusion matrix is for classification; for this job, plot residuals.")
    return errors.confusion_plot(out_of_fold_confusion(record))


def _residuals(job: FinishedJob) -> Figure:
    record = job.record
    if record.target.classes:
        raise InvalidInput("Residuals are for regression; for this job, plot confusion.")
    return errors.residuals_plot(record.target.name, record.y, record.answers()[0])


def _grid(job: FinishedJob) -> Figure:
    cv_results = job.cv_results
    scores = cv_results.scores
    return fit.grid_plot(cv_results.params, cv_results.metrics[0], scores.mean[:, 0], scores.train[:, 0])


def _importance(job: FinishedJob) -> Figure:
    importances = job_importances(job.result)
    if importances is None:
        raise InvalidInput('This job\'s winner has no feature importances; ask with "importances": true.')
    return importance_plot(*importances)


def _learning_curve(job: FinishedJob) -> Figure:
    if job.result.learning_curve is None:
        raise InvalidInput('This job has no learning curve; ask for one with "learning_curve": true.')
    return fit.learning_curve_plot(job.result.learning_curve)


_PLOTS: dict[JobPlot, Callable[[FinishedJob], Figure]] = {
    "roc": _roc,
    "pr": _precision_recall,
    "cost": _cost,
    "calibration": _calibration,
    "gains": _gains,
    "net-benefit": _net_benefit,
    "confusion": _confusion,
    "residuals": _residuals,
    "grid": _grid,
    "importance": _importance,
    "learning-curve": _learning_curve,
}
