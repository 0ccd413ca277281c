"""All candidates with their scores, best first. They stay arrays until a page of them is asked for."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from foldwise.domain.core.archive import from_archive, to_archive
from foldwise.domain.evaluation.result import CandidateResult, MetricSummary
from foldwise.domain.evaluation.search.scores import Scores, defined_std
from foldwise.domain.metrics.metric import defined


@dataclass(frozen=True, eq=False)
class CvResults:
    params: list[dict[str, Any]]
    metrics: list[str]
    scores: Scores

    def at(self, place: int) -> CandidateResult:
        scores = self.scores
        stds = defined_std(scores.folds[place])
        summaries = {
            name: MetricSummary(
                mean=defined(scores.mean[place, m]),
                std=defined(stds[m]),
                folds=[defined(value) for value in scores.folds[place, m].tolist()],
                pooled=defined(scores.pooled[place, m]),
                train_mean=defined(scores.train[place, m]),
            )
            for m, name in enumerate(self.metrics)
        }
        error = scores.errors[place] or None
        return CandidateResult(
            rank=place + 1,
            params=self.params[place],
            metrics=summaries,
            n_leaves=defined(scores.n_leaves[place]),
            status="failed" if error else "succeeded",
            error=error,
        )

    def to_bytes(self) -> bytes:
        """The names of the fields of `Scores` are the stored keys, so they must not change."""
        arrays = dict(vars(self.scores))
        return to_archive(
            {"params": self.params, "metrics": self.metrics, "errors": arrays.pop("errors")}, arrays
        )

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        header, arrays = from_archive(stored)
        scores = Scores(**arrays, errors=np.array(header["errors"], dtype=object))
        return cls(header["params"], header["metrics"], scores)
