"""What the models that predict from an encoded matrix have in common."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from foldwise.domain.core.arrays import Codes, Floats, Rows
from foldwise.domain.core.errors import quoted
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.table import Column, Table
from foldwise.domain.core.target import Target
from foldwise.domain.learners.base import FitFailed
from foldwise.domain.learners.model import Model, ModelState
from foldwise.domain.learners.sklearn.encoding import Encoder, Matrix
from foldwise.domain.learners.sklearn.scaling import Scaling
from foldwise.domain.trees.tree import Feature

# Rows are encoded in batches of about this many cells, so that memory does not grow with the table.
_BATCH_CELLS = 2**23


class Output(NamedTuple):
    values: Floats
    """(rows, 1) numbers, or (rows, classes) probabilities of the classes in `MatrixModel.classes`."""
    labels: Codes | None = None
    """Positions in `MatrixModel.classes`, from a model that does not simply pick the likeliest class."""


@dataclass(frozen=True, eq=False)
class MatrixModel(Model):
    """A subclass adds fields that are arrays or JSON values. They are stored under their own names."""

    features: tuple[Feature, ...]
    target: Target
    encoder: Encoder
    classes: Codes
    """The positions in `target.classes` of the classes that the training rows had."""
    converged: bool

    @abstractmethod
    def output(self, x: Matrix, first_row: int) -> Output:
        """Predict one batch. `first_row` counts the rows of the batches before it."""

    @property
    def takes_missing(self) -> bool:
        return False

    @property
    def cells_per_row(self) -> int:
        """The size of the widest array that `output` works with."""
        return len(self.features) if self.encoder.is_sparse else self.encoder.width

    def predict(self, table: Table, rows: Rows | None = None, threads: int = 1) -> Predictions:
        batches = []
        for part, x in self.encoded_batches(table, rows):
            # An overflow is reported below, as a value that is not finite.
            with np.errstate(all="ignore"):
                output = self.output(x, part.start)
            if not np.isfinite(output.values).all():
                raise FitFailed("The model predicts values that are not finite numbers.")
            batches.append(self._in_all_classes(output))
        return Predictions.joined(batches, axis=1)

    def encoded_batches(self, table: Table, rows: Rows | None = None) -> Iterator[tuple[slice, Matrix]]:
        """Yield each batch's positions among the rows, and its matrix."""
        columns = [table.column(feature.name) for feature in self.features]
        rows = np.arange(table.n_rows, dtype=np.int32) if rows is None else rows
        self._refuse_missing(columns, rows)
        size = max(1, _BATCH_CELLS // max(self.cells_per_row, 1))
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            with np.errstate(all="ignore"):
                x = self.encoder.transform(columns, rows[part])
            yield part, x

    def _refuse_missing(self, columns: Sequence[Column], rows: Rows) -> None:
        for position in () if self.takes_missing else self.encoder.numeric:
            column = columns[position]
            if self.features[position].fill is None and column.missing[rows].any():
                raise FitFailed(
                    f"{quoted(column.name)} has a missing cell, and this model was told to impute none."
                )

    def _in_all_classes(self, output: Output) -> Predictions:
        target = self.target
        if not target.classes:
            return Predictions.of_one_model(output.values)
        probabilities = np.zeros((len(output.values), len(target.classes)))
        probabilities[:, self.classes] = output.values
        # A threshold or costs replace the model's own rule.
        if output.labels is None or target.threshold is not None or target.costs is not None:
            return Predictions.of_one_model(probabilities)
        return Predictions.of_one_model(probabilities, self.classes[output.labels])

    def to_state(self) -> ModelState:
        options: dict[str, Any] = {"is_sparse": self.encoder.is_sparse}
        arrays = {"centres": self.encoder.scaling.centres, "spreads": self.encoder.scaling.spreads}
        for name in self._stored_fields():
            value = getattr(self, name)
            (arrays if isinstance(value, np.ndarray) else options)[name] = value
        return ModelState(self.features, self.target, options, arrays)

    @classmethod
    def from_state(cls, state: ModelState) -> Self:
        scaling = Scaling(state.arrays["centres"], state.arrays["spreads"])
        encoder = Encoder(state.features, scaling, state.options["is_sparse"])
        stored: dict[str, Any] = state.options | state.arrays
        return cls(
            state.features, state.target, encoder, **{name: stored[name] for name in cls._stored_fields()}
        )

    @classmethod
    def _stored_fields(cls) -> list[str]:
        return [field.name for field in fields(cls) if field.name not in ("features", "target", "encoder")]

    def validate(self) -> None:
        """NumPy checks all other shapes when the model first predicts."""
        known = np.arange(len(self.target.classes))
        if self.classes.dtype != np.int32 or not np.array_equal(
            self.classes, np.intersect1d(self.classes, known)
        ):
            raise ValueError("its classes are not positions among the target's classes")


def platt_probabilities(margins: Floats, sigmoids: Floats) -> Floats:
    """Platt scaling. `sigmoids` has a slope and an offset for each class, or one pair for two classes."""
    slopes, offsets = sigmoids.T
    probabilities: Floats = expit(-(margins * slopes + offsets))
    if margins.shape[1] == 1:
        return np.column_stack([1 - probabilities, probabilities])
    probabilities[probabilities.sum(axis=1) == 0] = 1
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities


def softmax_probabilities(scores: Floats) -> Floats:
    """From a score for each class or, for two classes, from the log-odds of the second."""
    if scores.shape[1] == 1:
        second = expit(scores)
        return np.column_stack([1 - second, second])
    odds: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
