"""Faults of the data that make a score mean less than it seems to."""

from collections.abc import Iterator

import numpy as np

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import listed, quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.evaluation.estimates.fold_index import FoldIndex
from foldwise.domain.evaluation.search.study import Study
from foldwise.domain.resampling.fold import Fold
from foldwise.domain.tasks.task import Task

_RARE_BELOW = 5
_LEAK_SAMPLE = 600
_LEAK_LEAST_ROWS = 30
_LEAK_STRENGTH = 0.98


def data_findings(study: Study, fold_index: FoldIndex) -> Iterator[Finding]:
    yield from _rare_classes(study, fold_index)
    if study.request.split_id is not None:
        yield from _outside_split(study, fold_index)
    if study.external is None:
        yield from _duplicate_rows(study, fold_index)
        yield from _leaks(study.task, study.rows)


def _rare_classes(study: Study, fold_index: FoldIndex) -> Iterator[Finding]:
    classes = study.task.target.classes
    if not classes:
        return
    counts = np.bincount(study.task.y[study.rows].astype(np.intp), minlength=len(classes))
    least = max(_RARE_BELOW, fold_index.plan.min_class_rows)
    if rare := [f"{quoted(classes[c])} ({counts[c]})" for c in np.flatnonzero(counts < least)]:
        message = f"Classes with fewer than {least} rows, too few for a steady score: {listed(rare)}."
        yield Finding(code="rare_class", message=message)


def _outside_split(study: Study, fold_index: FoldIndex) -> Iterator[Finding]:
    """A split made for another target leaves out the rows that lack that one."""
    if fold_index.plan.gap_rows:
        return
    # The last fold trains on every row of the split that no fold tests.
    held = np.concatenate([study.folds[-1].train, fold_index.rows])
    if count := np.count_nonzero(np.bincount(held, minlength=study.table.n_rows)[study.rows] == 0):
        message = f"Rows that have a target but are in no fold of the stored split: {count:,}."
        yield Finding(code="rows_outside_split", message=message)


def _duplicate_rows(study: Study, fold_index: FoldIndex) -> Iterator[Finding]:
    task = study.task
    # Equal rows get equal 64-bit mixes of their cells; unequal ones all but never do.
    mixed = np.zeros(len(task.y), np.uint64)
    for values in (task.y, *(column.values for column in task.features)):
        mixed ^= values.view(np.uint64)
        mixed ^= mixed >> np.uint64(29)
        mixed *= np.uint64(0x9E3779B97F4A7C15)
    ordered = np.sort(mixed[task.rows])
    if not (ordered[1:] == ordered[:-1]).any():
        return
    distinct, kind = np.unique(mixed, return_inverse=True)
    repeated = np.zeros(len(kind), np.bool_)
    set_aside = [] if study.test_rows is None else [Fold(study.rows, study.test_rows)]
    for folds in (study.folds, set_aside):
        for train, test in folds:
            trained = np.zeros(len(distinct), np.bool_)
            trained[kind.take(train)] = True
            repeated[test[trained[kind.take(test)]]] = True
    if count := int(repeated.sum()):
        message = (
            f"Test rows that equal a training row in every feature and the target: {count:,}. "
            "If they are copies of one record, the scores are too good: remove them, or use group_by."
        )
        yield Finding(code="duplicate_rows", message=message)


def _leaks(task: Task, rows: Rows) -> Iterator[Finding]:
    """Sort rows by one feature. If neighbours nearly always share their target, it gives that away."""
    n_classes = len(task.target.classes)
    rows = np.random.default_rng(0).permutation(rows)
    if n_classes:
        # As many of each class as can be, or a rare class would be too thin to judge.
        by_class = rows[np.argsort(task.y[rows].astype(np.int16), kind="stable")]
        place = np.arange(len(rows)) - np.searchsorted(task.y[by_class], task.y[by_class])
        rows = np.random.default_rng(0).permutation(by_class[place < max(_LEAK_SAMPLE // n_classes, 10)])
    else:
        rows = rows[:_LEAK_SAMPLE]
    if len(rows) < max(_LEAK_LEAST_ROWS, 5 * n_classes):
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
