"""Settle `log_target`, `date_parts` and `order` against a table.

They work cell by cell and never read another row's target, so they are applied once for all folds.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.errors import InvalidInput, listed, quoted, refuse_rows
from foldwise.domain.core.schema import Label
from foldwise.domain.core.table import Column, Table
from foldwise.domain.core.target import Target
from foldwise.domain.tasks.derived_columns import DatePart, DerivedColumn
from foldwise.domain.tasks.spec import Preprocess, TaskSpec


class LearnerInputs(NamedTuple):
    columns: tuple[Column, ...]
    """The features, with ranks in place of ordered categories, and then the parts of the dates."""
    derived: tuple[DerivedColumn, ...]


@dataclass(frozen=True, eq=False)
class Transformation:
    """What a learner sees in place of the user's features and target."""

    for_splits: LearnerInputs
    """For trees, which can cut a number anywhere, a month or an hour is a number."""
    for_one_hot: LearnerInputs
    """For the other learners it is a category, since its effect is seldom a straight line."""
    log_y: Floats | None

    def reads(self, column: Column) -> bool:
        return any(derived.source == column.name for derived in self.for_splits.derived)


def settle_orders(table: Table, features: Sequence[Column], spec: TaskSpec) -> dict[str, list[Label]]:
    """Check the orders that the request gives, and add those that the features bring themselves."""
    given = spec.preprocess.order
    for name in given:
        if table.column(name).name in (spec.target, spec.weight):
            raise InvalidInput(f"preprocess.order is for features, and {quoted(name)} is not one.")
    orders = dict(given)
    for column in features:
        if given.get(column.name):
            _check_order(column, given[column.name])
        # A fill may have added a category that has no place in the column's own order.
        elif column.name not in given and column.order and set(column.categories) <= set(column.order):
            orders[column.name] = list(column.order)
    return orders


def plan_transformation(
    features: Sequence[Column],
    time_column: Column | None,
    preprocess: Preprocess,
    target: Target,
    y: Floats,
    rows: Rows,
) -> Transformation | None:
    """Give None if there is nothing to do. `time_column` is no feature, and adds only its parts."""
    columns = []
    ranks = []
    for column in features:
        if order := preprocess.order.get(column.name):
            ranks.append(DerivedColumn(name=column.name, source=column.name, kind="rank", order=tuple(order)))
            column = ranks[-1].derive(column)
        columns.append(column)
    parts = []
    if preprocess.date_parts:
        dates = [column for column in (*features, time_column) if column and column.type == "date"]
        parts = _varying_parts(dates, rows, {target.name, *(column.name for column in (*features, *dates))})
    if not (ranks or parts or preprocess.log_target):
        return None

    def inputs(parts: Sequence[tuple[DerivedColumn, Column]]) -> LearnerInputs:
        added = [part.derive(date) for part, date in parts]
        return LearnerInputs((*columns, *added), (*ranks, *(part for part, _ in parts)))

    categorical_parts = [(part.model_copy(update={"is_categorical": True}), date) for part, date in parts]
    log_y = _logarithm(target, y, rows) if preprocess.log_target else None
    return Transformation(inputs(parts), inputs(categorical_parts), log_y)


def label_kinds(labels: Sequence[Label]) -> set[type]:
    return {float if type(label) is int else type(label) for label in labels}


def _check_order(column: Column, order: Sequence[Label]) -> None:
    subject = f"preprocess.order of {quoted(column.name)}"
    if column.type != "categorical":
        raise InvalidInput(
            f"{subject} is not needed: the column is {column.type}, and so is already in order."
        )
    ((commonest, times),) = Counter(order).most_common(1)
    if times > 1:
        raise InvalidInput(f"{subject} lists {quoted(commonest)} twice.")
    listed_labels = set(order)
    if left_out := [label for label in column.categories if label not in listed_labels]:
        raise InvalidInput(f"{subject} must list every category, and lacks {listed(map(quoted, left_out))}.")
    if len(label_kinds([*order, *column.categories])) > 1:
        raise InvalidInput(f"{subject} must list only text, only numbers, or only true and false.")


def _varying_parts(
    dates: Sequence[Column], rows: Rows, taken: set[str]
) -> list[tuple[DerivedColumn, Column]]:
    parts = []
    for date in dates:
        for kind in get_args(DatePart):
            name = f"{kind}({date.name})"
            while name in taken:
                name += "'"
            part = DerivedColumn(name=name, source=date.name, kind=kind, is_categorical=kind == "weekday")
            values = part.derive(date).values[rows]
            if np.fmin.reduce(values) < np.fmax.reduce(values):
                taken.add(name)
                parts.append((part, date))
    return parts


def _logarithm(target: Target, y: Floats, rows: Rows) -> Floats:
    if target.classes:
        raise InvalidInput(
            'log_target is for regression; if the target is an amount, give "task": "regression".'
        )
    refuse_rows(
        rows[y[rows] <= 0], f"log_target needs a target above 0, but {quoted(target.name)} is 0 or less"
    )
    log_y = np.full(len(y), np.nan)
    log_y[rows] = np.log(y[rows])
    return log_y
