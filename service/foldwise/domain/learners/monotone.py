"""Monotonic constraints, as users give them and as libraries take them."""

from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.tasks.task import Task


def constraints_by_feature(parameter: str, given: object, task: Task) -> list[int]:
    """`given` lists an entry for each of the user's features, or is an object by their names."""
    names = [column.name for column in task.features]
    if isinstance(given, dict):
        if stray := given.keys() - set(names):
            raise unknown("feature", min(stray), names)
        given = [given.get(name, 0) for name in names]
    if not isinstance(given, list) or len(given) != len(names) or not set(given) <= {-1, 0, 1}:
        raise InvalidInput(
            f"{parameter} needs -1, 0 or 1 for each of the {len(names):,} features, or {{feature: 1}}."
        )
    for column, direction in zip(task.features, given, strict=True):
        if direction and column.type == "categorical":
            raise InvalidInput(f"{parameter} needs an order, and {quoted(column.name)} is categorical.")
    # The libraries constrain the probability of the later class, and users mean that of the positive one.
    sign = -1 if task.target.positive == 0 else 1
    return [sign * int(direction) for direction in given]
