"""Choose the columns that a model learns from."""

from collections import Counter
from collections.abc import Collection

from foldwise.domain.core.errors import InvalidInput, listed, quoted
from foldwise.domain.core.schema import Finding
from foldwise.domain.core.table import Column, Table
from foldwise.domain.tasks.identifiers import is_identifier, is_numeric_id
from foldwise.domain.tasks.spec import TaskSpec


def choose_features(
    table: Table, spec: TaskSpec, reserved: Collection[str]
) -> tuple[list[Column], list[Finding]]:
    """Return the features that the request names, or else every free column that is not an identifier."""
    excluded = {table.column(name).name for name in spec.exclude}
    if spec.features is not None:
        _check_named(spec.features, spec.target, excluded)
        return [table.column(name) for name in spec.features], []
    taken = {spec.target, spec.weight, *reserved, *excluded}
    columns = [column for column in table.columns if column.name not in taken]
    kept = columns
    if len(columns) > 1:
        kept = [column for column in columns if not is_identifier(column)]
        # A numeric id is a guess, which must not leave the model with nothing to learn from.
        kept = [column for column in kept if not is_numeric_id(column)] or kept
    if len(kept) == len(columns):
        return columns, []
    kept_names = {column.name for column in kept}
    names = listed((quoted(column.name) for column in columns if column.name not in kept_names), most=100)
    message = f"Left out as identifiers: {names}; name a column in features to use it."
    return kept, [Finding(code="identifier_excluded", message=message)]


def features_despite(table: Table, spec: TaskSpec, reserved: Collection[str]) -> list[str] | None:
    """Return the request's `features`, or the `reserved` columns if there would be no others.

    A table of just a date and a target is still to be learned from when its folds follow that date.
    """
    if spec.features is not None or choose_features(table, spec, reserved)[0]:
        return spec.features
    return [name for name in dict.fromkeys(reserved) if name not in spec.exclude] or None


def _check_named(features: list[str], target: str, excluded: set[str]) -> None:
    for name, times in Counter(features).items():
        if name == target:
            raise InvalidInput(f"The target {quoted(name)} cannot be one of the features.")
        if name in excluded:
            raise InvalidInput(f"{quoted(name)} is in both features and exclude.")
        if times > 1:
            raise InvalidInput(f"features names {quoted(name)} twice.")
