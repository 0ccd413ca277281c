"""Refuse a study that is well formed, but sure to fail once it runs."""

import numpy as np

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.evaluation.diagnostics.bias_variance import one_part_aside
from foldwise.domain.evaluation.setup.study import Study
from foldwise.domain.resampling.fold import Folds
from foldwise.domain.resampling.nesting import inner_folds

_MAX_CHECKED_CANDIDATES = 100


def check_feasibility(study: Study) -> None:
    if study.external is not None:
        return
    for candidate in study.candidates:
        candidate.learner.check_costs(candidate.params, study.task)
    _check_folds(study, study.folds)
    if study.outer_folds is not None:
        smallest = study.outer_folds[int(study.outer_folds.sizes()[:, 0].argmin())].train
        try:
            _check_folds(study, inner_folds(study.plan, study.split_data.at(smallest), study.limits))
        except InvalidInput as error:
            raise InvalidInput(f"Within the smallest training part of nested: {error}") from None
    if study.request.bias_variance:
        try:
            one_part_aside(study)
        except InvalidInput as error:
            raise InvalidInput(f"bias_variance cannot set a quarter of the rows aside: {error}") from None


def _check_folds(study: Study, folds: Folds) -> None:
    task = study.task
    if task.weight is not None and not task.weight[study.rows].all():
        weighted = folds.class_counts((task.weight > 0).astype(np.int32), 2)[:, 0, 1]
        if not weighted.all():
            raise InvalidInput(f"Every training row of fold {weighted.argmin()} has weight 0.")
    if len(study.candidates) > _MAX_CHECKED_CANDIDATES:
        return
    smallest = folds[int(folds.sizes()[:, 0].argmin())].train
    # One candidate that can be fitted is enough, since a search goes on past those that fail.
    for candidate in study.candidates:
        try:
            candidate.learner.check_fit(task, smallest, candidate.resolved)
        except InvalidInput as error:
            cause = error
        else:
            return
    raise InvalidInput(f"No candidate can be fitted: {cause}")
