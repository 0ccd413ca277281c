"""Hand a study's fits to its executor, and keep count of them."""

from collections.abc import Iterable, Iterator, Sequence

from foldwise.domain.core.arrays import Arrays
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.evaluation.search.executor import Executor
from foldwise.domain.evaluation.search.fitting import Trial, run_trial
from foldwise.domain.evaluation.search.grid import Candidate
from foldwise.domain.evaluation.search.study import Study
from foldwise.domain.resampling.fold import Fold


class Trials:
    def __init__(self, study: Study, executor: Executor) -> None:
        self.study = study
        self.executor = executor
        self._done = 0

    def run(self, groups: Sequence[Sequence[Candidate]], folds: Sequence[Fold]) -> Iterator[Arrays]:
        """Every fold of the first group, then every fold of the next."""
        names, beta = [metric.name for metric in self.study.metrics], self.study.request.beta
        threads = max(1, self.executor.threads // (len(groups) * len(folds)))
        units = (Trial(group, fold, names, beta, threads) for group in groups for fold in folds)
        for number, outcome in enumerate(self.executor.map(run_trial, units)):
            self._done += len(groups[number // len(folds)])
            self.executor.report(min(self._done, self.study.n_fits), self.study.n_fits)
            yield outcome

    def of_winner(self, winner: Candidate, folds: Sequence[Fold]) -> Iterable[Arrays]:
        for outcome in self.run([[winner]], folds):
            if "error" in outcome:
                raise InvalidInput(f"The winner could not be fitted again: {outcome['error']}")
            yield outcome
