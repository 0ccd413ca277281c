"""Check a tree's parameters and fill in their defaults. They are flat, so that a grid can search any."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import ValidationError

from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.schema import joined_schema
from foldwise.domain.core.target import Target
from foldwise.domain.trees.algorithms import ALGORITHM_TRAITS, Criterion, TreeAlgorithm
from foldwise.domain.trees.base_params import BaseTreeParams, named_class_weights
from foldwise.domain.trees.pruners.registry import PRUNERS

ALGORITHMS: tuple[TreeAlgorithm, ...] = tuple(ALGORITHM_TRAITS)

# pydantic lists the fields of the last base first, so reversing the bases keeps the registry's order.
_AllPrunerParams: Any = joined_schema(
    "AllPrunerParams",
    tuple(pruner.schema for pruner in reversed(PRUNERS.values()) if pruner.parameters),
)


class TreeParams(_AllPrunerParams, BaseTreeParams):  # type: ignore[misc]
    pruning: Literal[tuple(PRUNERS)] = "none"  # type: ignore[valid-type]
    """The default is `error_based` for c45, and otherwise `none`."""


_NAMES = frozenset(TreeParams.model_fields)


def resolve_params(algorithm: str, given: Mapping[str, Any], target: Target) -> TreeParams:
    """Fill in the defaults and refuse what cannot work. A null is the same as a parameter left out."""
    if algorithm not in ALGORITHMS:
        raise unknown("tree algorithm", algorithm, ALGORITHMS)
    known_algorithm = ALGORITHMS[ALGORITHMS.index(algorithm)]
    if not _criteria(known_algorithm, target):
        able = " or ".join(name for name in ALGORITHMS if _criteria(name, target))
        raise InvalidInput(f"{algorithm} predicts classes, and this task is regression: use {able}.")
    if not given.keys() <= _NAMES:
        raise unknown("tree parameter", min(given.keys() - _NAMES), sorted(_NAMES))
    stated = {name: value for name, value in given.items() if value is not None}
    try:
        params: TreeParams = TreeParams.model_validate(_defaults(known_algorithm, stated, target) | stated)
    except ValidationError as error:
        raise _invalid_value(error, stated) from None
    _check_algorithm(params, known_algorithm, target)
    _check_sizes(params)
    _check_pruning(params, stated, target)
    if params.class_weight is not None:
        named_class_weights(params, target)
    return params


def _criteria(algorithm: TreeAlgorithm, target: Target) -> tuple[Criterion, ...]:
    traits = ALGORITHM_TRAITS[algorithm]
    return traits.regression_criteria if target.task == "regression" else traits.class_criteria


def _defaults(algorithm: TreeAlgorithm, stated: Mapping[str, Any], target: Target) -> dict[str, Any]:
    traits = ALGORITHM_TRAITS[algorithm]
    implied = (name for name, pruner in PRUNERS.items() if not pruner.implied_by.isdisjoint(stated))
    pruning = stated.get("pruning", next(implied, traits.default_pruner))
    # An unknown pruner has no defaults. Validation refuses it afterwards.
    pruner = PRUNERS.get(str(pruning))
    return {
        "algorithm": algorithm,
        "criterion": _criteria(algorithm, target)[0],
        "min_samples_leaf": traits.default_min_samples_leaf,
        "missing": None if traits.growth.fractional_missing else "best_side",
        "pruning": pruning,
        **(pruner.defaults(stated) if pruner else {}),
    }


def _invalid_value(error: ValidationError, stated: Mapping[str, Any]) -> InvalidInput:
    faults = error.errors()
    name = str(faults[0]["loc"][0])
    own_faults = [fault for fault in faults if fault["loc"][0] == name]
    # A union fails once for each member. A broken bound tells the user more than a type that did not fit.
    broken_bounds = [fault for fault in own_faults if "than" in fault["type"]]
    wanted = dict.fromkeys(
        fault["msg"].removeprefix("Input should be ") for fault in broken_bounds or own_faults
    )
    return InvalidInput(f"{name} cannot be {quoted(stated[name])}: it should be {' or '.join(wanted)}.")


def _check_algorithm(params: TreeParams, algorithm: TreeAlgorithm, target: Target) -> None:
    if params.algorithm != algorithm:
        raise InvalidInput(
            f"params names the algorithm {params.algorithm}, but the request's is {algorithm}."
        )
    criteria = _criteria(algorithm, target)
    if params.criterion not in criteria:
        raise InvalidInput(
            f"{algorithm} cannot use the criterion {params.criterion} for {target.task}: "
            f"choose {' or '.join(criteria)}."
        )
    if params.missing is not None and params.traits.growth.fractional_missing:
        raise InvalidInput(f"missing is for cart: {algorithm} sends a row down every branch by weight.")


def _check_sizes(params: TreeParams) -> None:
    if params.traits.growth.sizes_are_weights:
        return
    for name, size, minimum in (
        ("min_samples_split", params.min_samples_split, 2),
        ("min_samples_leaf", params.min_samples_leaf, 1),
    ):
        if size >= 1 and (size < minimum or size % 1):
            raise InvalidInput(
                f"{name} cannot be {size}: give a whole number from {minimum}, or a share below 1."
            )


def _check_pruning(params: TreeParams, stated: Mapping[str, Any], target: Target) -> None:
    chosen = PRUNERS[params.pruning]
    for pruner in PRUNERS.values():
        for name in pruner.parameters:
            if name in stated and name not in chosen.parameters:
                raise InvalidInput(f"{name} is for {pruner.name} pruning, but pruning is {chosen.name}.")
    chosen.check_params(params)
    if target.task == "regression" and chosen.needs_classes:
        able = (name for name, pruner in PRUNERS.items() if pruner.prunes and not pruner.needs_classes)
        raise InvalidInput(
            f"{chosen.name} pruning works on counts of classes, which regression does not have: "
            f"use {' or '.join(able)}."
        )
