"""From a request's grids to the candidates to try, each checked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, get_args

from sklearn.model_selection import ParameterGrid
from sklearn.utils.random import sample_without_replacement

from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.limits import Limits
from foldwise.domain.evaluation.request import Algorithm, Grid, SearchRequest
from foldwise.domain.learners.sklearn import check_learner, check_params, takes_sparse
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.fit import check_validation_rows
from foldwise.domain.trees.params import ALGORITHMS, TreeParams, resolve_params

_SEARCHABLE = [name for name in get_args(Algorithm) if name != "external"]


@dataclass(frozen=True, eq=False)
class Candidate:
    params: dict[str, Any]
    """As the user wrote them: the fixed ones and this candidate's values from the grid."""
    algorithm: str
    settings: TreeParams | dict[str, Any]
    """What the learner is given."""
    threshold: float | None
    fit: int
    """Candidates that differ in their threshold alone have the same number, and are fitted once."""

    def deciding(self, task: Task) -> Task:
        return replace(task, target=replace(task.target, threshold=self.threshold))


def grids_of(request: SearchRequest) -> list[Grid]:
    return request.grid if isinstance(request.grid, list) else [request.grid or {}]


def count_candidates(request: SearchRequest) -> int:
    return min(size := _size(grids_of(request)), request.sample or size)


def _size(grids: Sequence[Grid]) -> int:
    size = sum(prod(map(len, grid.values())) for grid in grids)
    if size > 2**62:
        raise InvalidInput("The grid has too many combinations to number them; list fewer values.")
    return size


def list_candidates(request: SearchRequest, task: Task, limits: Limits) -> list[Candidate]:
    """In the order of scikit-learn's ParameterGrid."""
    grids = grids_of(request)
    searched = {name for grid in grids for name in grid}
    if twice := request.params.keys() & searched:
        raise InvalidInput(f"{quoted(min(twice))} is in both params and grid.")
    if "threshold" in request.params:
        raise InvalidInput("threshold goes beside params, or in grid.")
    if "threshold" in searched and request.threshold is not None:
        raise InvalidInput("threshold is both given and searched by grid; leave one out.")
    points, size = ParameterGrid(grids), _size(grids)
    if request.sample is not None and request.sample < size:
        drawn = sample_without_replacement(size, request.sample, random_state=request.seed)
        points = [points[int(number)] for number in sorted(drawn)]
    fits: dict[str, int] = {}
    checked: set[tuple[str, bool]] = set()
    candidates = []
    for point in points:
        params = request.params | point
        given = dict(params)
        algorithm = given.pop("algorithm") if "algorithm" in point else request.algorithm
        threshold = _threshold(given.pop("threshold"), task) if "threshold" in point else request.threshold
        if algorithm not in _SEARCHABLE:
            raise unknown("algorithm", str(algorithm), _SEARCHABLE)
        is_sparse = takes_sparse(algorithm, given, task)
        if algorithm not in ALGORITHMS and (algorithm, is_sparse) not in checked:
            check_learner(algorithm, task, limits, is_sparse=is_sparse)
            checked.add((algorithm, is_sparse))
        fit = fits.setdefault(repr((algorithm, given)), len(fits))
        candidates.append(Candidate(params, algorithm, _settings(algorithm, given, task), threshold, fit))
    return candidates


def _settings(algorithm: str, given: dict[str, Any], task: Task) -> TreeParams | dict[str, Any]:
    if algorithm not in ALGORITHMS:
        check_params(algorithm, given, task)
        return given
    params = resolve_params(algorithm, given, task.target)
    check_validation_rows(task, params)
    return params


def _threshold(value: object, task: Task) -> float:
    if task.target.positive is None or task.target.costs is not None:
        raise InvalidInput("A grid can search threshold only for two classes, and without costs.")
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InvalidInput(f"threshold cannot be {quoted(value)}: it should be a number from 0 to 1.")
    return value
