"""The parameters of LightGBM's scikit-learn interface, and those further ones that only shape the model."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field, StrictBool, StrictFloat, StrictInt, ValidationError

from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.schema import MAX_COUNT, Count, Schema, Seed, Text
from foldwise.domain.core.target import class_by_key
from foldwise.domain.learners.monotone import constraints_by_feature
from foldwise.domain.tasks.task import Task

MAX_LEAVES = 131_072

NonNegative: TypeAlias = Annotated[StrictFloat, Field(ge=0, le=1e30)]
PositiveAmount: TypeAlias = Annotated[StrictFloat, Field(gt=0, le=1e30)]
PositiveCount: TypeAlias = Annotated[StrictInt, Field(ge=1, le=MAX_COUNT)]
SamplingFraction: TypeAlias = Annotated[StrictFloat, Field(gt=0, le=1)]
ClassObjective: TypeAlias = Literal["binary", "multiclass"]
NumberObjective: TypeAlias = Literal[
    "regression", "regression_l1", "huber", "fair", "quantile", "mape", "poisson", "gamma", "tweedie"
]
LOG_LINK_OBJECTIVES = ("poisson", "gamma", "tweedie")

# These steer the process, or reach files and the network. Like any unknown name, they never reach LightGBM.
_WITHHELD = {
    "n_jobs",
    "num_threads",
    "verbose",
    "verbosity",
    "device",
    "device_type",
    "machines",
    "data",
    "input_model",
    "output_model",
    "forcedsplits_filename",
    "forcedbins_filename",
    "categorical_feature",
    "metric",
}
# LightGBM's own names for the parameters that its scikit-learn interface renames.
_NATIVE_NAMES = {
    "boosting": "boosting_type",
    "num_iterations": "n_estimators",
    "bin_construct_sample_cnt": "subsample_for_bin",
    "min_gain_to_split": "min_split_gain",
    "min_sum_hessian_in_leaf": "min_child_weight",
    "min_data_in_leaf": "min_child_samples",
    "bagging_fraction": "subsample",
    "bagging_freq": "subsample_freq",
    "feature_fraction": "colsample_bytree",
    "feature_fraction_bynode": "colsample_bynode",
    "lambda_l1": "reg_alpha",
    "lambda_l2": "reg_lambda",
    "seed": "random_state",
}


class LightGbmParams(Schema):
    """The defaults are LightGBM's, but for `random_state` and `importance_type`."""

    boosting_type: Literal["gbdt", "dart", "rf"] = "gbdt"
    n_estimators: Annotated[StrictInt, Field(ge=1, le=100_000)] | Literal["auto"] = 100
    learning_rate: PositiveAmount = 0.1
    num_leaves: Annotated[StrictInt, Field(ge=2, le=MAX_LEAVES)] = 31
    max_depth: Annotated[StrictInt, Field(ge=-1, le=MAX_COUNT)] = -1
    objective: Literal[ClassObjective, NumberObjective]
    class_weight: Literal["balanced"] | dict[Text, NonNegative] | None = None
    min_split_gain: NonNegative = 0.0
    min_child_weight: NonNegative = 1e-3
    min_child_samples: Count = 20
    subsample: SamplingFraction = 1.0
    subsample_freq: Count = 0
    subsample_for_bin: PositiveCount = 200_000
    colsample_bytree: SamplingFraction = 1.0
    reg_alpha: NonNegative = 0.0
    reg_lambda: NonNegative = 0.0
    random_state: Seed
    importance_type: Literal["gain", "split"] = "gain"

    # The scikit-learn interface takes the rest as keyword arguments.
    data_sample_strategy: Literal["bagging", "goss"] = "bagging"
    extra_trees: StrictBool = False
    colsample_bynode: SamplingFraction = 1.0
    path_smooth: NonNegative = 0.0
    max_delta_step: NonNegative = 0.0
    max_bin: Annotated[StrictInt, Field(ge=2, le=65_535)] = 255
    min_data_in_bin: PositiveCount = 3
    cat_smooth: NonNegative = 10.0
    cat_l2: NonNegative = 10.0
    min_data_per_group: PositiveCount = 100
    max_cat_threshold: PositiveCount = 32
    max_cat_to_onehot: PositiveCount = 4
    monotone_constraints: list[StrictInt] | dict[Text, StrictInt] | None = None
    is_unbalance: StrictBool = False
    scale_pos_weight: PositiveAmount | None = None
    alpha: PositiveAmount = 0.9
    tweedie_variance_power: Annotated[StrictFloat, Field(ge=1, lt=2)] = 1.5

    @property
    def draws_columns(self) -> bool:
        return self.extra_trees or min(self.colsample_bytree, self.colsample_bynode) < 1


def resolve_params(given: Mapping[str, Any], task: Task) -> LightGbmParams:
    """Fill in the defaults and refuse what cannot work. A null is the same as a parameter left out."""
    _check_names(given)
    stated = {name: value for name, value in given.items() if value is not None}
    n_classes = len(task.target.classes)
    objective = {0: "regression", 2: "binary"}.get(n_classes, "multiclass")
    defaults: dict[str, Any] = {"objective": objective, "random_state": task.spec.seed}
    if task.spec.preprocess.encode == "one_hot":
        defaults["max_cat_to_onehot"] = MAX_COUNT
    try:
        params = LightGbmParams.model_validate(defaults | stated)
    except ValidationError as error:
        raise _refusal(error, stated) from None
    _check_objective(params, objective, task)
    _check_class_weights(params, task)
    _check_sampling(params)
    _check_nothing_is_ignored(params, stated)
    if params.monotone_constraints is not None:
        constraints_by_feature("monotone_constraints", params.monotone_constraints, task)
        if params.objective in ("multiclass", "regression_l1", "quantile", "mape"):
            raise InvalidInput(f"monotone_constraints cannot go with the objective {params.objective}.")
    return params


def _check_names(given: Mapping[str, Any]) -> None:
    for name in sorted(given.keys() - LightGbmParams.model_fields.keys()):
        if name in _WITHHELD:
            raise InvalidInput(f"Foldwise sets {quoted(name)} itself; leave it out.")
        if name in _NATIVE_NAMES:
            raise InvalidInput(f"Give {name} by its scikit-learn name, {_NATIVE_NAMES[name]}.")
        if name.startswith("early_stopping"):
            raise InvalidInput(f'To stop early, give "n_estimators": "auto" in place of {quoted(name)}.')
        raise unknown("lightgbm parameter", name, sorted(LightGbmParams.model_fields))


def _refusal(error: ValidationError, stated: Mapping[str, Any]) -> InvalidInput:
    name = str(error.errors()[0]["loc"][0])
    # A union fails once for each of its members.
    faults = [fault["msg"] for fault in error.errors() if fault["loc"][0] == name]
    wanted = dict.fromkeys(fault.removeprefix("Input should be ") for fault in faults)
    return InvalidInput(f"{name} cannot be {quoted(stated[name])}: it should be {' or '.join(wanted)}.")


def _check_objective(params: LightGbmParams, usual: str, task: Task) -> None:
    objective = params.objective
    if objective != usual and (task.target.classes or objective in ("binary", "multiclass")):
        raise InvalidInput(
            f"The objective {objective} does not suit {quoted(task.target.name)}; use {usual}."
        )
    if objective in LOG_LINK_OBJECTIVES and task.y[task.rows].min() < 0:
        raise InvalidInput(f"The objective {objective} needs a target that is never negative.")
    if objective == "quantile" and params.alpha >= 1:
        raise InvalidInput("For the objective quantile, alpha must be below 1.")


def _check_class_weights(params: LightGbmParams, task: Task) -> None:
    if params.class_weight is not None and not task.target.classes:
        raise InvalidInput("class_weight needs classes, and this task is regression.")
    if isinstance(params.class_weight, dict):
        for key in params.class_weight:
            class_by_key(task.target.classes, key)
    if (params.is_unbalance or params.scale_pos_weight) and params.objective != "binary":
        raise InvalidInput("is_unbalance and scale_pos_weight are for two classes; use class_weight.")
    if params.is_unbalance and params.scale_pos_weight:
        raise InvalidInput("Give is_unbalance or scale_pos_weight, not both.")


def _check_sampling(params: LightGbmParams) -> None:
    draws_rows = params.subsample < 1 and params.subsample_freq > 0
    if params.data_sample_strategy == "goss" and draws_rows:
        raise InvalidInput("goss draws its own rows, so it cannot go with subsample.")
    if params.boosting_type == "rf" and not (draws_rows or params.colsample_bytree < 1):
        raise InvalidInput("boosting_type rf needs subsample with subsample_freq, or colsample_bytree.")
    if params.n_estimators == "auto" and params.boosting_type != "gbdt":
        raise InvalidInput(f'n_estimators "auto" is for the boosting_type gbdt, not {params.boosting_type}.')
    if params.min_child_samples == 0 and params.min_child_weight == 0:
        raise InvalidInput("min_child_samples and min_child_weight cannot both be 0.")


def _check_nothing_is_ignored(params: LightGbmParams, stated: Mapping[str, Any]) -> None:
    """LightGBM silently ignores some parameters while another one has its default.

    Any stated value of that other one will do, so that a grid can vary both.
    """
    if params.subsample < 1 and "subsample_freq" not in stated:
        raise InvalidInput('subsample alone changes nothing; add "subsample_freq": 1 to draw in each round.')
    if "alpha" in stated and "objective" not in stated:
        raise InvalidInput("alpha is for the objectives huber and quantile. The L1 penalty is reg_alpha.")
    if "tweedie_variance_power" in stated and "objective" not in stated:
        raise InvalidInput("tweedie_variance_power is for the objective tweedie.")
