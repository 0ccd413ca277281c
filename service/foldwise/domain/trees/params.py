"""A tree's parameters: flat, so that a grid can search any of them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeAlias, get_args

from pydantic import Field, StrictFloat, StrictInt, ValidationError

from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.schema import MAX_COUNT, Count, Schema, Text
from foldwise.domain.core.target import Target, class_by_key

Algorithm: TypeAlias = Literal["cart", "id3", "c45"]
Criterion: TypeAlias = Literal["gini", "entropy", "gain_ratio", "squared_error"]
Pruning: TypeAlias = Literal["none", "error_based", "cost_complexity", "reduced_error", "chi_square"]
Size: TypeAlias = (
    Annotated[StrictInt, Field(gt=0, le=MAX_COUNT)] | Annotated[StrictFloat, Field(gt=0, le=MAX_COUNT)]
)
Share: TypeAlias = Annotated[StrictFloat, Field(gt=0, lt=1)]
Amount: TypeAlias = Annotated[StrictFloat, Field(ge=0, le=1e100)]

ALGORITHMS: tuple[Algorithm, ...] = get_args(Algorithm)

# The first of each is the default.
_CLASS_CRITERIA = {
    "cart": ("gini", "entropy"),
    "id3": ("entropy", "gain_ratio", "gini"),
    "c45": ("gain_ratio",),
}
_PRUNER_OF = {
    "ccp_alpha": "cost_complexity",
    "confidence": "error_based",
    "validation_fraction": "reduced_error",
    "validation_rows": "reduced_error",
    "significance": "chi_square",
}
_PRUNER_DEFAULTS: dict[str, dict[str, Any]] = {
    "cost_complexity": {"ccp_alpha": "cv"},
    "error_based": {"confidence": 0.25},
    "reduced_error": {"validation_fraction": 0.3},
    "chi_square": {"significance": 0.05},
}


class TreeParams(Schema):
    algorithm: Algorithm = "cart"
    criterion: Criterion = "gini"
    """cart: `gini`, `entropy` or `squared_error`. id3: `entropy`, `gain_ratio` or `gini`."""
    max_depth: Annotated[Count, Field(ge=1)] | None = None
    min_samples_split: Size = 2
    """Rows (c45: weight) that a node needs to be split. Below 1: a share of the training rows."""
    min_samples_leaf: Size = 1
    """Rows that each branch needs. Below 1: a share. For c45 it is M, a weight, and 2 by default."""
    min_impurity_decrease: Amount = 0.0
    max_leaf_nodes: Annotated[Count, Field(ge=2)] | None = None
    class_weight: Literal["balanced"] | dict[Text, Amount] | None = None
    quantiles: Annotated[Count, Field(ge=1)] | None = None
    """Try only this many thresholds a column. Default: every midpoint."""
    missing: Literal["best_side", "surrogate"] | None = None
    """For cart. id3 and c45 send a row down every branch by weight."""
    pruning: Pruning = "none"
    """Default: `error_based` for c45, else `none`."""
    ccp_alpha: Amount | Literal["cv", "cv_1se"] | None = None
    """For `cost_complexity`, which giving it implies. Default: `cv`."""
    confidence: Annotated[StrictFloat, Field(gt=0, le=0.5)] | None = None
    """For `error_based`; lower prunes more. Default: 0.25."""
    validation_fraction: Share | None = None
    """For `reduced_error`: the share of the training rows held out to prune by. Default: 0.3."""
    validation_rows: Annotated[tuple[Count, ...], Field(min_length=1)] | None = None
    """For `reduced_error`: the row numbers to prune by."""
    significance: Share | None = None
    """For `chi_square`. Default: 0.05."""


_NAMES = frozenset(TreeParams.model_fields)


def resolve_params(algorithm: str, given: Mapping[str, Any], target: Target) -> TreeParams:
    """Fill in the defaults and refuse what cannot work. A null is the same as a parameter left out."""
    if algorithm not in ALGORITHMS:
        raise unknown("tree algorithm", algorithm, ALGORITHMS)
    if target.task == "regression" and algorithm != "cart":
        raise InvalidInput(f"{algorithm} predicts classes, and this task is regression: use cart.")
    if not given.keys() <= _NAMES:
        raise unknown("tree parameter", min(given.keys() - _NAMES), sorted(_NAMES))
    stated = {name: value for name, value in given.items() if value is not None}
    try:
        params = TreeParams.model_validate(_defaults(algorithm, stated, target) | stated)
    except ValidationError as error:
        raise _refusal(error, stated) from None
    _check_algorithm(params, algorithm, target)
    _check_sizes(params)
    _check_pruning(params, stated, target)
    if params.class_weight is not None:
        named_class_weights(params, target)
    return params


def named_class_weights(params: TreeParams, target: Target) -> list[float]:
    """Each class's weight as `class_weight` lists it, else 1."""
    if target.task == "regression":
        raise InvalidInput("class_weight needs classes, and this task is regression.")
    weights = [1.0] * len(target.classes)
    if isinstance(params.class_weight, dict):
        for key, weight in params.class_weight.items():
            weights[class_by_key(target.classes, key)] = weight
    if not any(weights):
        raise InvalidInput("class_weight is 0 for every class.")
    return weights


def _criteria(algorithm: str, target: Target) -> tuple[str, ...]:
    return ("squared_error",) if target.task == "regression" else _CLASS_CRITERIA[algorithm]


def _defaults(algorithm: str, stated: Mapping[str, Any], target: Target) -> dict[str, Any]:
    usual = "error_based" if algorithm == "c45" else "none"
    pruning = stated.get("pruning", "cost_complexity" if "ccp_alpha" in stated else usual)
    return {
        "algorithm": algorithm,
        "criterion": _criteria(algorithm, target)[0],
        "min_samples_leaf": 2 if algorithm == "c45" else 1,
        "missing": "best_side" if algorithm == "cart" else None,
        "pruning": pruning,
        **({} if "validation_rows" in stated else _PRUNER_DEFAULTS.get(str(pruning), {})),
    }


def _refusal(error: ValidationError, stated: Mapping[str, Any]) -> InvalidInput:
    faults = error.errors()
    name = str(faults[0]["loc"][0])
    # A union fails once for each member; a bound that was passed says more than a type that did not fit.
    own = [fault for fault in faults if fault["loc"][0] == name]
    telling = [fault for fault in own if "than" in fault["type"]] or own
    wanted = dict.fromkeys(fault["msg"].removeprefix("Input should be ") for fault in telling)
    return InvalidInput(f"{name} cannot be {quoted(stated[name])}: it should be {' or '.join(wanted)}.")


def _check_algorithm(params: TreeParams, algorithm: str, target: Target) -> None:
    if params.algorithm != algorithm:
        raise InvalidInput(
            f"params names the algorithm {params.algorithm}, but the request's is {algorithm}."
        )
    if params.criterion not in (criteria := _criteria(algorithm, target)):
        raise InvalidInput(
            f"{algorithm} cannot use the criterion {params.criterion} for {target.task}: "
            f"choose {' or '.join(criteria)}."
        )
    if params.missing is not None and algorithm != "cart":
        raise InvalidInput(f"missing is for cart: {algorithm} sends a row down every branch by weight.")


def _check_sizes(params: TreeParams) -> None:
    if params.algorithm == "c45":
        return
    for name, size, least in (
        ("min_samples_split", params.min_samples_split, 2),
        ("min_samples_leaf", params.min_samples_leaf, 1),
    ):
        if size >= 1 and (size < least or size % 1):
            raise InvalidInput(
                f"{name} cannot be {size}: give a whole number from {least}, or a share below 1."
            )


def _check_pruning(params: TreeParams, stated: Mapping[str, Any], target: Target) -> None:
    for name, pruner in _PRUNER_OF.items():
        if name in stated and params.pruning != pruner:
            raise InvalidInput(f"{name} is for {pruner} pruning, but pruning is {params.pruning}.")
    if "validation_rows" in stated and "validation_fraction" in stated:
        raise InvalidInput("Give validation_rows or validation_fraction, not both.")
    if target.task == "regression" and params.pruning in ("error_based", "chi_square"):
        raise InvalidInput(
            f"{params.pruning} pruning works on counts of classes, which regression does not have: "
            "use cost_complexity or reduced_error."
        )
