"""Faults of the data that make a score mean less than it seems to."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import listed, quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.evaluation.estimates.fold_index import FoldIndex
from foldwise.domain.evaluation.setup.study import Study
from foldwise.domain.resampling.fold import Fold
from foldwise.domain.resampling.summary import MAX_SHARES
from foldwise.domain.tasks.task import Task

_RARE_BELOW = 5
_LEAK_SAMPLE = 600
_LEAK_MIN_ROWS = 30
_LEAK_STRENGTH = 0.98


def data_findings(study: Study, fold_index: FoldIndex) -> Iterator[Finding]:
    yield from _rare_classes(study, fold_index)
    yield from _untrained_classes(study)
    if study.request.split_id is not None:
        yield from _outside_split(study, fold_index)
    if study.external is None:
        yield from _duplicate_rows(study, fold_index)
        yield from _leaks(study.task, study.rows)
        yield from _shuffled_dates(study)


def _rare_classes(study: Study, fold_index: FoldIndex) -> Iterator[Finding]:
    classes = study.task.target.classes
    if not classes:
        return
    counts = np.bincount(study.task.y[study.rows].astype(np.intp), minlength=len(classes))
    least = max(_RARE_BELOW, fold_index.plan.min_class_rows)
    if rare := [f"{quoted(classes[c])} ({counts[c]})" for c in np.flatnonzero(counts < least)]:
        message = f"Classes with fewer than {least} rows, too few for a steady score: {listed(rare)}."
        yield Finding(code="rare_class", message=message)


def _untrained_classes(study: Study) -> Iterator[Finding]:
    """Name the classes that a fold tests but has no training row of, and so cannot predict."""
    classes = study.task.target.classes
    if not classes or len(study.folds) * len(classes) > MAX_SHARES:
        return
    codes = np.zeros(study.table.n_rows, np.int32)
    codes[study.rows] = study.task.y[study.rows]
    train, test = study.folds.class_counts(codes, len(classes)).swapaxes(0, 1)
    untrained = np.where(train == 0, test, 0)
    if not untrained.any():
        return
    names = listed(quoted(classes[c]) for c in np.flatnonzero(untrained.any(axis=0)))
    share = untrained.sum() / test.sum()
    plan = study.plan
    advice = "Use shuffled, stratified folds, or merge rare classes."
    if plan.ordered or plan.user_defined or plan.group_column is not None:
        advice = "Such a class occurs in too few periods, groups or folds to be learned and tested."
    message = (
        f"Classes that are tested in a fold but absent from its training rows: {names}. The model cannot "
        f"predict them there, so {share:.1%} of the tested rows are sure to be errors. {advice}"
    )
    yield Finding(code="class_absent_from_training", message=message)


def _shuffled_dates(study: Study) -> Iterator[Finding]:
    dates = [quoted(column.name) for column in study.task.features if column.type == "date"]
    if dates and not (study.plan.ordered or study.plan.user_defined):
        message = (
            f"The folds ignore time, so the model learns from rows later than those it is tested on, and "
            f"these features are dates: {listed(dates)}. If it is to predict the future, give split "
            f'{{"order_by": {dates[0]}}}.'
        )
        yield Finding(code="dates_shuffled", message=message)


def _outside_split(study: Study, fold_index: FoldIndex) -> Iterator[Finding]:
    """Count the rows that a stored split lacks, because it was made for a target that they do not have."""
    if fold_index.plan.gap_rows:
        return
    # The last fold trains on every row of the split that no fold tests.
    held = np.concatenate([study.folds[-1].train, fold_index.rows])
    if count := np.count_nonzero(np.bincount(held, minlength=study.table.n_rows)[study.rows] == 0):
        message = f"Rows that have a target but are in no fold of the stored split: {count:,}."
        yield Finding(code="rows_outside_split", message=message)


def _duplicate_rows(study: Study, fold_index: FoldIndex) -> Iterator[Finding]:
    task = study.task
    hashes = _row_hashes(task)
    ordered = np.sort(hashes[task.rows])
    if not (ordered[1:] == ordered[:-1]).any():
        return
    distinct, row_code = np.unique(hashes, return_inverse=True)
    repeated = np.zeros(len(row_code), np.bool_)
    set_aside = [] if study.test_rows is None else [Fold(study.rows, study.test_rows)]
    for folds in (study.folds, set_aside):
        for train, test in folds:
            trained = np.zeros(len(distinct), np.bool_)
            trained[row_code.take(train)] = True
            repeated[test[trained[row_code.take(test)]]] = True
    if count := int(repeated.sum()):
        message = f"Test rows that equal a training row in every feature and the target: {count:,}."
        yield Finding(code="duplicate_rows", message=f"{message} {_advice_on_duplicates(study)}")


def _row_hashes(task: Task) -> NDArray[np.uint64]:
    """Hash each row's features and target to 64 bits, by xorshift and a multiplication."""
    hashes = np.zeros(len(task.y), np.uint64)
    for values in (task.y, *(column.values for column in task.features)):
        hashes ^= values.view(np.uint64)
        hashes ^= hashes >> np.uint64(29)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    return hashes


def _advice_on_duplicates(study: Study) -> str:
    plan = study.plan
    if plan.group_column is not None:
        return (
            f"They belong to other groups of {quoted(plan.group_column)}, so they are probably chance "
            "matches, which do no harm. If one subject was entered under two names, merge them."
        )
    remedy = "remove them" if plan.ordered or plan.user_defined else "remove them, or use group_by"
    return f"If they are copies of one record, the scores are too good: {remedy}."


def _leaks(task: Task, rows: Rows) -> Iterator[Finding]:
    """Name each feature that alone predicts the target.

    The rows are sorted by the feature, and the changes of the target between neighbours are compared with
    chance: by counting runs for classes (Wald and Wolfowitz), and by von Neumann's ratio for ranks.
    """
    n_classes = len(task.target.classes)
    rows = np.random.default_rng(0).permutation(rows)
    if n_classes:
        # The sample takes equally many rows of each class, since a rare class would be too small to judge.
        by_class = rows[np.argsort(task.y[rows].astype(np.int16), kind="stable")]
        place = np.arange(len(rows)) - np.searchsorted(task.y[by_class], task.y[by_class])
        rows = np.random.default_rng(0).permutation(by_class[place < max(_LEAK_SAMPLE // n_classes, 10)])
    else:
        rows = rows[:_LEAK_SAMPLE]
    if len(rows) < max(_LEAK_MIN_ROWS, 5 * n_classes):
        return
    _, level, counts = np.unique(task.y[rows], return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return
    cells = np.array([column.values.take(rows) for column in task.features])
    cells[np.isnan(cells)] = np.inf
    steps = np.diff(level[np.argsort(cells, axis=1)], axis=1)
    if n_classes:
        changes = np.count_nonzero(steps, axis=1) - (len(counts) - 1)
        by_chance = len(rows) - (counts**2).sum() / len(rows)
    else:
        changes, by_chance = (steps**2).sum(axis=1), 2 * level.var() * len(rows)
    strong = np.flatnonzero(changes <= (1 - _LEAK_STRENGTH) * by_chance)
    if names := [quoted(task.features[i].name) for i in strong]:
        message = (
            f"Features that alone predict the target almost perfectly: {listed(names)}. "
            "Exclude any that would not be known at the time of a real prediction."
        )
        yield Finding(code="target_leak", message=message)
