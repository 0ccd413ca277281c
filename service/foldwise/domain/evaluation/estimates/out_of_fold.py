"""One model's out-of-fold predictions beside the truth: enough to score, plot or compare it again."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from foldwise.domain.core.archive import from_archive, to_archive
from foldwise.domain.core.arrays import Flags, Floats
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target
from foldwise.domain.evaluation.estimates.fold_index import FoldIndex
from foldwise.domain.metrics.inputs.outputs import metrics_served
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.scoring import score
from foldwise.domain.resampling.plans import JOB_PLANS
from foldwise.domain.tasks.task import Task


@dataclass(frozen=True, eq=False)
class OutOfFold:
    fold_index: FoldIndex
    target: Target
    y: Floats
    weight: Floats | None
    predictions: Predictions
    optimism: Mapping[str, float] = field(default_factory=dict)
    """By metric, the deciding one first, if a search picked this model for its score on these folds."""

    @classmethod
    def of(cls, task: Task, fold_index: FoldIndex, predictions: Predictions) -> Self:
        return cls(
            fold_index, task.target, task.y[fold_index.rows], task.weights_at(fold_index.rows), predictions
        )

    def to_bytes(self) -> bytes:
        fold_index = self.fold_index
        header = {"plan": fold_index.plan.model_dump(), "target": self.target.to_json()}
        sizes = np.array([fold_index.n_train, fold_index.n_test])
        arrays = {"rows": fold_index.rows, "sizes": sizes, "y": self.y, "weight": self.weight}
        return to_archive(
            header | {"optimism": list(self.optimism.items())}, arrays | self.predictions.to_arrays()
        )

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        header, arrays = from_archive(stored)
        fold_index = FoldIndex(JOB_PLANS.validate_python(header["plan"]), arrays["rows"], *arrays["sizes"])
        target = Target.from_json(header["target"])
        predictions = Predictions.from_arrays(arrays)
        optimism = dict(header.get("optimism", ()))
        return cls(fold_index, target, arrays["y"], arrays.get("weight"), predictions, optimism)

    def subset(self, where: Flags) -> Self:
        """Keep the predictions that `where` marks."""
        return replace(
            self,
            fold_index=self.fold_index.subset(where),
            y=self.y[where],
            weight=None if self.weight is None else self.weight[where],
            predictions=self.predictions.at(np.flatnonzero(where).astype(np.int32)).trimmed(),
        )

    @property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.target, self.y, self.predictions)

    @property
    def decides(self) -> bool:
        return self.predictions.labels is not None or "labels" in metrics_served(
            self.predictions, self.target
        )

    def answers(self, part: slice = slice(None)) -> tuple[Floats, Floats | None]:
        """Return each row's predicted number or class, and the score of the positive class or of each."""
        index, labels = self.predictions.index[0, part], self.predictions.labels
        values = self.predictions.values[index]
        if not self.target.classes:
            return values[:, 0], None
        if not self.decides:
            raise InvalidInput("This job was given scores that only rank, so it predicts no classes.")
        decided = (self.target.decide(values) if labels is None else labels[index]).astype(np.float64)
        if not values.shape[1]:
            return decided, None
        return decided, values if self.target.positive is None else values[:, self.target.positive]

    def fold_scores(self, metric: Metric) -> Floats:
        return np.array([self.score(metric, part) for part in self.fold_index.parts()])

    def score(self, metric: Metric, part: slice = slice(None)) -> float:
        weight = None if self.weight is None else self.weight[part]
        predictions = self.predictions.at(part).trimmed()
        return float(score([metric], self.target, self.y[part], predictions, weight)[0, 0])

    @property
    def fingerprint(self) -> str:
        """A hash that is equal for two jobs whose folds test the same rows, truths and weights."""
        fold_index = self.fold_index
        order = np.lexsort((fold_index.rows, fold_index.fold_numbers))
        digest = hashlib.sha256(fold_index.n_train.tobytes() + fold_index.n_test.tobytes())
        for array in (fold_index.rows, self.y, self.weight):
            digest.update(b"" if array is None else array[order].tobytes())
        return digest.hexdigest()
