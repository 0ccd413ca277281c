"""Hand a study's fits to its executor, and keep count of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from foldwise.domain.core.arrays import Arrays
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.evaluation.search.executor import Executor, Unit
from foldwise.domain.evaluation.search.fitting import Trial, run_trial
from foldwise.domain.evaluation.setup.grid import Candidate
from foldwise.domain.evaluation.setup.study import Study
from foldwise.domain.resampling.fold import Fold
from foldwise.domain.tasks.task import Task


class Trials:
    def __init__(self, study: Study, executor: Executor) -> None:
        self.study = study
        self.executor = executor
        self._done = 0

    def run(self, groups: Sequence[Sequence[Candidate]], folds: Sequence[Fold]) -> Iterator[Arrays]:
        """Yield the outcome on every fold for the first group, then those for the next group."""
        names, beta = [metric.name for metric in self.study.metrics], self.study.request.beta
        pairs = ((group, fold) for group in groups for fold in folds)
        threads = _threads_by_unit(len(groups) * len(folds), self.executor.threads)
        units = (Trial(*pair, names, beta, count) for pair, count in zip(pairs, threads, strict=True))
        for number, outcome in enumerate(self.executor.map(run_trial, units)):
            self._count(len(groups[number // len(folds)]))
            yield outcome

    def map(self, work: Callable[[Task, Unit], Arrays], units: Iterable[Unit]) -> Iterator[Arrays]:
        """Run other work through the executor, counting each unit as one fit."""
        for outcome in self.executor.map(work, units):
            self._count(1)
            yield outcome

    def _count(self, n_fits: int) -> None:
        self._done += n_fits
        self.executor.report(min(self._done, self.study.n_fits), self.study.n_fits)

    def of_winner(self, winner: Candidate, folds: Sequence[Fold]) -> Iterable[Arrays]:
        for outcome in self.run([[winner]], folds):
            if "error" in outcome:
                raise InvalidInput(f"The winner could not be fitted again: {outcome['error']}")
            yield outcome


def _threads_by_unit(n_units: int, n_cores: int) -> list[int]:
    """Each unit has one thread, but the last few share the cores that would otherwise stand idle."""
    n_last = n_units % n_cores
    return [1] * (n_units - n_last) + [n_cores // max(n_last, 1)] * n_last
