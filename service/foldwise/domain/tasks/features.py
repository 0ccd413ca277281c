"""Which columns a model learns from."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from foldwise.domain.core.errors import InvalidInput, listed, quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column, Table
from foldwise.domain.tasks.spec import TaskSpec


def is_identifier(column: Column) -> bool:
    """A column that names rows. A model that uses one memorises its training rows."""
    values = column.values
    if column.type == "categorical":
        n_values, n_filled = len(column.categories), len(values) - column.n_missing
        return n_values == len(values) or n_values > max(20, n_filled / 2)
    starts_counting = float(values[0]).is_integer() and values[-1] - values[0] == len(values) - 1
    return column.type == "numeric" and bool(starts_counting and np.all(np.diff(values) == 1))


def choose_features(
    table: Table, spec: TaskSpec, reserved: Collection[str]
) -> tuple[list[Column], list[Finding]]:
    excluded = {table.column(name).name for name in spec.exclude}
    if spec.features is not None:
        _check_named(spec.features, spec.target, excluded)
        return [table.column(name) for name in spec.features], []
    taken = {spec.target, spec.weight, *reserved, *excluded}
    columns = [column for column in table.columns if column.name not in taken]
    identifiers = [column for column in columns if len(columns) > 1 and is_identifier(column)]
    if not identifiers:
        return columns, []
    names = listed((quoted(column.name) for column in identifiers), most=100)
    message = f"Left out as identifiers: {names}; name a column in features to use it."
    kept = [column for column in columns if column not in identifiers]
    return kept, [Finding(code="identifier_excluded", message=message)]


def _check_named(features: list[str], target: str, excluded: set[str]) -> None:
    for name, times in Counter(features).items():
        if name == target:
            raise InvalidInput(f"The target {quoted(name)} cannot be one of the features.")
        if name in excluded:
            raise InvalidInput(f"{quoted(name)} is in both features and exclude.")
        if times > 1:
            raise InvalidInput(f"features names {quoted(name)} twice.")
