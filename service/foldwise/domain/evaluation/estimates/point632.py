"""The .632 and .632+ bootstrap estimates, as Efron and Tibshirani (1997) define them."""

from dataclasses import replace

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.evaluation.search.cross_validation import CvRun
from foldwise.domain.evaluation.search.trials import Trials
from foldwise.domain.evaluation.setup.study import Study
from foldwise.domain.metrics.scoring import score
from foldwise.domain.resampling.fold import Fold

_MOST_PAIRS = 2**21


def point632(trials: Trials, cv_run: CvRun) -> tuple[Floats, Floats]:
    """Return the winner's .632 and .632+ estimate of each metric."""
    study = trials.study
    rows = cv_run.fold_index.rows
    task = study.task
    (fitted,) = trials.of_winner(study.candidates[cv_run.winner], [Fold(study.rows, study.rows)])
    apparent = fitted["test"][0]
    # The leave-one-out bootstrap averages over each row's out-of-bag predictions first, then over the rows.
    weight = (1 if task.weight is None else task.weight[rows]) / np.bincount(rows)[rows]
    out_of_bag = score(study.metrics, task.target, task.y[rows], cv_run.predictions, weight)[:, 0]
    no_information = _no_information(study, Predictions.from_arrays(fitted))

    # The formulas are for losses, so a score that rises with quality is negated.
    sign = np.array([-1 if metric.higher_is_better else 1 for metric in study.metrics])
    capped = sign * np.minimum(sign * out_of_bag, sign * no_information)
    overfits = (sign * (out_of_bag - apparent) > 0) & (sign * (no_information - apparent) > 0)
    rate = np.divide(capped - apparent, no_information - apparent, out=np.zeros(len(sign)), where=overfits)
    plain = 0.368 * apparent + 0.632 * out_of_bag
    return plain, plain + (capped - apparent) * 0.368 * 0.632 * rate / (1 - 0.368 * rate)


def _no_information(study: Study, predictions: Predictions) -> Floats:
    """Return the no-information score, over all pairs of a truth and a prediction, or a sample of them."""
    task = study.task
    weight = task.weights_at(study.rows)
    truths, truth_of_row = np.unique(task.y[study.rows], return_inverse=True)
    answers, answer_of_row = np.unique(predictions.index[0], return_inverse=True)
    if len(truths) * len(answers) <= _MOST_PAIRS:
        truth, answer = np.indices((len(truths), len(answers))).reshape(2, -1)
    else:
        drawn = np.random.default_rng(study.request.seed).integers(
            [[len(truths)], [len(answers)]], size=(2, _MOST_PAIRS)
        )
        truth, answer = drawn
    of_pair = np.bincount(truth_of_row, weight)[truth] * np.bincount(answer_of_row, weight)[answer]
    paired = replace(predictions, index=answers[answer][None, :])
    return score(study.metrics, task.target, truths[truth], paired, of_pair.astype(np.float64))[:, 0]
