"""The candidates that `auto` tries. They follow from the table and the effort, never from the clock.

A fixed portfolio of a few dissimilar settings does about as well as a long search, and far sooner: see
Holzmüller, Grinsztajn and Steinwart, "Better by Default" (2024).
"""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, get_args

from foldwise.domain.core.errors import FoldwiseError, InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.domain.learners.registry import find_learner
from foldwise.domain.learners.sklearn.encoding import encoded_width
from foldwise.domain.tasks.spec import TaskSpec
from foldwise.domain.tasks.task import Task

AUTO = "auto"
# `auto` stores the best candidate of this algorithm beside the winner, as the model that can be read.
READABLE = "cart"

Effort: TypeAlias = Literal["quick", "normal", "thorough"]
Request = TypeVar("Request", bound=TaskSpec)
PortfolioGrid: TypeAlias = dict[str, list[Any]]

# Work is counted in cells, as `_work` does. These limits are for the normal effort.
_MAX_LINEAR_WORK = 1e8
_MAX_FOREST_WORK = 1e6
# A table gets one booster for each of these limits that it is within.
_MAX_BOOSTER_WORK = (2e8, 1e7, 2e6)
# Each effort multiplies the limits by this.
_ALLOWANCE: dict[Effort, float] = {"quick": 0.2, "normal": 1, "thorough": 10}
# However small the table, a tree takes about as long as a pass over this many cells.
_MIN_PASS_WORK = 50_000

_PENALTIES: dict[Effort, list[float]] = {
    "quick": [100, 1],
    "normal": [100, 10, 1],
    "thorough": [1000, 100, 30, 10, 3, 1, 0.1, 0.01],
}
_FOREST_SIZES: dict[Effort, int] = {"quick": 50, "normal": 150, "thorough": 400}
# Each has the numbers of rounds to score, and a factor on the learning rate.
_SCHEDULES: dict[Effort, tuple[list[int], float]] = {
    "quick": ([12, 25, 50, 100, 200], 2),
    "normal": ([25, 50, 100, 200, 400], 1),
    "thorough": ([50, 100, 200, 400, 800, 1600], 0.5),
}
# Of ten settings, these came closest together to the best of all on 16 public tables; see docs/methods.md.
_BOOSTERS: list[dict[str, Any]] = [
    # Large trees suit a strong signal.
    {"num_leaves": 48, "learning_rate": 0.08, "colsample_bytree": 0.8, "min_child_samples": 3}
    | {"reg_lambda": 2, "max_cat_to_onehot": 64},
    # Small trees with random thresholds suit noise.
    {"num_leaves": 8, "learning_rate": 0.08, "colsample_bytree": 0.5, "min_child_samples": 5}
    | {"extra_trees": True, "max_cat_to_onehot": 64},
    # This one is seldom far from the best. It alone splits categories into subsets.
    {"num_leaves": 24, "learning_rate": 0.06, "colsample_bynode": 0.35, "min_child_samples": 5}
    | {"reg_lambda": 2, "min_data_per_group": 10},
]
_THOROUGH_BOOSTERS: list[dict[str, Any]] = [
    {"num_leaves": 16, "learning_rate": 0.08, "colsample_bytree": 0.8, "min_child_samples": 5}
    | {"extra_trees": True, "reg_lambda": 1, "min_data_per_group": 10},
    {"num_leaves": 5, "learning_rate": 0.1},
]


class Portfolio(NamedTuple):
    grids: list[PortfolioGrid]
    findings: list[Finding]
    """What was left out, and why."""


def with_auto_defaults(request: Request) -> Request:
    """Fill in the effort and `date_parts` of a request that has `params`."""
    fields = dict(request)
    preprocess = request.preprocess
    if preprocess.date_parts is None:
        preprocess = preprocess.model_copy(update={"date_parts": True})
    params = {"effort": resolve_effort(fields["params"])}
    return request.model_copy(update={"params": params, "preprocess": preprocess})


def resolve_effort(params: Mapping[str, Any]) -> Effort:
    if others := params.keys() - {"effort"}:
        raise InvalidInput(
            f"auto takes only the parameter effort, not {quoted(min(others))}. To set an algorithm's own "
            "parameters, name that algorithm."
        )
    effort: Effort = params.get("effort") or "normal"
    if effort not in get_args(Effort):
        raise InvalidInput(f"effort cannot be {quoted(effort)}: it should be quick, normal or thorough.")
    return effort


def plan_portfolio(task: Task, effort: Effort, limits: Limits) -> Portfolio:
    """Of two candidates that score the same the earlier wins, so the simpler algorithms come first."""
    linear = "logistic_regression" if task.target.classes else "ridge"
    members: dict[str, Callable[[Task, Effort], list[PortfolioGrid]]] = {
        linear: _linear_models,
        READABLE: _trees,
        "random_forest": _forests,
        "lightgbm": _boosters,
    }
    portfolio = Portfolio([], [])
    for algorithm, grids_for in members.items():
        learner = find_learner(algorithm)
        try:
            learner.check_task(task)
            grids = grids_for(learner.inner_task(task), effort)
            learner.resolve({name: values[0] for name, values in grids[0].items()}, task, limits)
        except FoldwiseError as reason:
            message = f"auto left out {algorithm}. {reason}"
            portfolio.findings.append(Finding(code="algorithm_left_out", message=message))
        else:
            portfolio.grids.extend({"algorithm": [algorithm], **grid} for grid in grids)
            if grids_for is _boosters and effort != "quick" and len(grids) < len(_BOOSTERS):
                message = (
                    f"auto left out {len(_BOOSTERS) - len(grids)} of its {len(_BOOSTERS)} settings of "
                    f"{algorithm}, which would be slow on a table this large."
                )
                portfolio.findings.append(Finding(code="algorithm_left_out", message=message))
    return portfolio


def _linear_models(task: Task, effort: Effort) -> list[PortfolioGrid]:
    _check_work(_work(task, encoded_width(task.features)), _MAX_LINEAR_WORK, effort)
    penalties = _PENALTIES[effort]
    if task.target.classes:
        return [{"C": [1 / penalty for penalty in penalties], "max_iter": [300]}]
    return [{"alpha": penalties}]


def _trees(task: Task, effort: Effort) -> list[PortfolioGrid]:
    return [
        {"max_depth": [2, 3, 4, 6, 8, 12], "min_samples_leaf": [20] if effort == "quick" else [50, 20, 5]}
    ]


def _forests(task: Task, effort: Effort) -> list[PortfolioGrid]:
    _check_work(len(task.rows) * len(task.features), _MAX_FOREST_WORK, effort)
    features = ["sqrt", 0.5] if effort == "thorough" else ["sqrt" if task.target.classes else 0.33]
    return [
        {"n_estimators": [_FOREST_SIZES[effort]], "max_features": features, "min_samples_split": [20, 5, 2]}
    ]


def _boosters(task: Task, effort: Effort) -> list[PortfolioGrid]:
    work = _work(task, len(task.features))
    _check_work(work, _MAX_BOOSTER_WORK[0], effort)
    n_boosters = sum(work <= most * _ALLOWANCE[effort] for most in _MAX_BOOSTER_WORK)
    boosters = _BOOSTERS[:n_boosters]
    if effort == "quick":
        boosters = _BOOSTERS[-1:]
    elif effort == "thorough" and n_boosters == len(_BOOSTERS):
        boosters += _THOROUGH_BOOSTERS
    rounds, rate_factor = _SCHEDULES[effort]
    return [
        {name: [value] for name, value in booster.items()}
        | {"n_estimators": rounds, "learning_rate": [booster["learning_rate"] * rate_factor]}
        for booster in boosters
    ]


def _work(task: Task, n_columns: int) -> float:
    """Count the cells that one pass reads. Past two classes there is a pass for each class."""
    n_classes = len(task.target.classes)
    return max(len(task.rows) * n_columns, _MIN_PASS_WORK) * (n_classes if n_classes > 2 else 1)


def _check_work(work: float, most: float, effort: Effort) -> None:
    enough = [name for name, allowance in _ALLOWANCE.items() if work <= most * allowance]
    if effort not in enough:
        remedy = f'"effort": "{enough[0]}" includes it' if enough else "name it as the algorithm to try it"
        raise InvalidInput(f"It would be slow on a table this large; {remedy}.")
