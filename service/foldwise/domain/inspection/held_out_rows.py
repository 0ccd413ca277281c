"""Score parts of a job's out-of-fold predictions, allowing for the rows that are not independent."""

from collections.abc import Sequence

import numpy as np

from foldwise.domain.core.arrays import Codes, Flags
from foldwise.domain.core.table import Table
from foldwise.domain.evaluation.estimates.held_out import variance_inflation
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.metrics.measurement import Measured, value_and_interval
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.sample import Sample
from foldwise.domain.metrics.tallies import Tallies


def dependent_groups(record: OutOfFold, table: Table) -> Codes | None:
    """Return each prediction's group or, in time order, its block of consecutive rows, or else None.

    Errors that are close in time are alike. Of n rows, about sqrt(n) make a block, as in batch means.
    """
    fold_index = record.fold_index
    plan = fold_index.plan
    if plan.group_column is not None or not plan.ordered:
        return fold_index.groups(table)
    rows = fold_index.rows
    times = rows if plan.time_column is None else table.column(plan.time_column).values[rows]
    n_earlier = np.searchsorted(np.sort(times), times)
    return (n_earlier // int(np.sqrt(len(rows)))).astype(np.int32)


def independent_units(record: OutOfFold, table: Table) -> Codes:
    """Number the predictions so that those of one row, group or block of time have the same number."""
    groups = dependent_groups(record, table)
    return record.fold_index.rows if groups is None else groups


def score_part(
    record: OutOfFold, groups: Codes | None, where: Flags, metrics: Sequence[Metric]
) -> dict[str, Measured]:
    """Pool the predictions that `where` marks, since a slice may have too few rows in any one fold."""
    part = record.subset(where)
    sample = Sample(
        Tallies(part.outcomes, part.weight),
        None if groups is None else groups[where],
        part.fold_index.tests_per_row,
        variance_inflation(record.fold_index),
    )
    # A row's absence lowers its own class's score, so ranks pooled over one-row folds are biased.
    has_ranks = not record.fold_index.one_row_folds
    return {
        metric.name: value_and_interval(metric, sample)
        if has_ranks or not metric.ranks
        else Measured(None, None)
        for metric in metrics
    }
