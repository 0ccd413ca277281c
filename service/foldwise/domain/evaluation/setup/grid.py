"""Expand a request's grids into candidates, and check the parameters of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

from sklearn.model_selection import ParameterGrid
from sklearn.utils.random import sample_without_replacement

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.evaluation.request import Grid, SearchRequest
from foldwise.domain.learners.base import Learner
from foldwise.domain.learners.portfolio import AUTO
from foldwise.domain.learners.registry import find_learner
from foldwise.domain.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Candidate:
    params: dict[str, Any]
    """The parameters as the user wrote them: the fixed ones and this candidate's values from the grid."""
    algorithm: str
    resolved: Any
    """The parameters as the learner has checked and completed them."""
    threshold: float | None
    fit: int
    """Candidates that differ in their threshold alone have the same number, and are fitted once."""

    @property
    def learner(self) -> Learner[Any]:
        return find_learner(self.algorithm)

    def deciding(self, task: Task) -> Task:
        """The task with this candidate's decision threshold."""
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
    """List the candidates in the order of scikit-learn's `ParameterGrid`."""
    grids = grids_of(request)
    searched = {name for grid in grids for name in grid}
    if twice := request.params.keys() & searched:
        raise InvalidInput(f"{quoted(min(twice))} is in both params and grid.")
    if "threshold" in request.params:
        raise InvalidInput("threshold is not one of params; give it as a field of the request, or in grid.")
    if "threshold" in searched and request.threshold is not None:
        raise InvalidInput("threshold is both given and searched by grid; leave one out.")
    points, size = ParameterGrid(grids), _size(grids)
    if request.sample is not None and request.sample < size:
        drawn = sample_without_replacement(size, request.sample, random_state=request.seed)
        points = [points[int(number)] for number in sorted(drawn)]
    fits: dict[str, int] = {}
    checked: set[str] = set()
    candidates = []
    for point in points:
        params = request.params | point
        given = dict(params)
        algorithm = given.pop("algorithm") if "algorithm" in point else request.algorithm
        threshold = (
            _threshold(given.pop("threshold"), task) if "threshold" in point else request.fixed_threshold
        )
        if algorithm == AUTO:
            raise InvalidInput(
                "auto is a search of its own, so it cannot be one of the algorithms of a grid."
            )
        learner = find_learner(algorithm)
        if learner.name not in checked:
            learner.check_task(task)
            checked.add(learner.name)
        fit = fits.setdefault(repr((algorithm, given)), len(fits))
        candidates.append(
            Candidate(params, learner.name, learner.resolve(given, task, limits), threshold, fit)
        )
    return candidates


def _threshold(value: object, task: Task) -> float:
    if task.target.positive is None or task.target.costs is not None:
        raise InvalidInput("A grid can search threshold only for two classes, and without costs.")
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InvalidInput(f"threshold cannot be {quoted(value)}: it should be a number from 0 to 1.")
    return value
