"""Decompose the winner's loss into bias and variance (Domingos, 2000), from refits on bootstrap samples."""

import numpy as np

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.evaluation.request import BiasVariancePlan
from foldwise.domain.evaluation.result import BiasVariance
from foldwise.domain.evaluation.search.trials import Trials
from foldwise.domain.evaluation.setup.grid import Candidate
from foldwise.domain.evaluation.setup.study import Study
from foldwise.domain.resampling.fold import Fold
from foldwise.domain.resampling.nesting import resolve_test, set_aside
from foldwise.domain.resampling.plans import Holdout


def bias_variance(trials: Trials, winner: Candidate, plan: BiasVariancePlan) -> BiasVariance | None:
    study = trials.study
    train, test = one_part_aside(study)
    y = study.task.y[test]
    weight = study.task.weights_at(test)
    if weight is not None and not weight.any():
        return None
    samples = [Fold(sample, test) for sample in _bootstrap_samples(study, train, plan.rounds)]
    # A sample that the winner cannot be fitted on must not cost the user the whole search.
    models = [Predictions.from_arrays(fit) for fit in trials.run([[winner]], samples) if "error" not in fit]
    if len(models) < 2:
        return None
    predicted = np.array([(m.values[:, 0] if m.labels is None else m.labels)[m.index[0]] for m in models])
    # The main prediction for a row is the models' most common class, or their mean.
    if n_classes := len(study.task.target.classes):
        main = np.argmax([(predicted == label).sum(axis=0) for label in range(n_classes)], axis=0)
        losses = [predicted != y, [main != y], predicted != main]
    else:
        main = predicted.mean(axis=0)
        losses = [(predicted - y) ** 2, [(main - y) ** 2], (predicted - main) ** 2]
    total, bias, variance = (float(np.average(np.mean(loss, axis=0), weights=weight)) for loss in losses)
    return BiasVariance(
        loss="error_rate" if n_classes else "mse", expected_loss=total, bias=bias, variance=variance
    )


def _bootstrap_samples(study: Study, train: Rows, rounds: int) -> list[Rows]:
    """Draw rows with replacement, or whole groups where the plan has them, since those are what varies."""
    random = np.random.default_rng(study.request.seed)
    if study.plan.group_column is None:
        return [random.choice(train, len(train)) for _ in range(rounds)]
    groups = study.split_data.at(train).groups(study.plan.group_column)
    n_groups = int(groups.max()) + 1
    copies = random.multinomial(n_groups, np.full(n_groups, 1 / n_groups), size=rounds)
    return [np.repeat(train, copies_of_group[groups]) for copies_of_group in copies]


def one_part_aside(study: Study) -> Fold:
    """Hold out a quarter of the rows, respecting the groups or the time order of the job's plan."""
    if study.plan.user_defined:
        # Only the user knows what these folds keep apart.
        return study.folds[0]
    data = study.split_data
    part = resolve_test(Holdout(test_size=0.25), study.plan, data, study.request.seed, study.limits)
    fold = set_aside(part, study.plan, data)
    if not len(fold.train):
        raise InvalidInput("The gap leaves no rows to train on.")
    return fold
