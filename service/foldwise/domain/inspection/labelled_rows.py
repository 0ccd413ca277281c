"""Judge a fitted model on labelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.classes import read_classes
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.labels import match_labels
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.schema import Finding, Label
from foldwise.domain.core.table import Column, Table, columns_at
from foldwise.domain.core.target import Target
from foldwise.domain.learners.model import Model
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.scoring import score


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """A model beside rows whose true values are known."""

    model: Model
    table: Table
    """The features that the model reads, of the labelled rows."""
    target: Target
    """The model's, widened by any class that it never saw."""
    y: Floats
    weights: Floats | None
    findings: Sequence[Finding]

    def predictions(self, threads: int) -> Predictions:
        return self._in_all_classes(self.model.predict(self.table, threads=threads))

    def _in_all_classes(self, own: Predictions) -> Predictions:
        classes = self.model.target.classes
        if self.target is self.model.target:
            return own
        places = np.array([self.target.classes.index(label) for label in classes], dtype=np.int32)
        labels = self.model.target.decide(own.values) if own.labels is None else own.labels
        values = np.zeros((len(own.values), len(self.target.classes)))
        values[:, places] = own.values
        return Predictions(values, own.index, places[labels])

    def score(self, metric: Metric, own: Predictions) -> float:
        """Score predictions that are in the model's own classes."""
        predictions = self._in_all_classes(own)
        return float(score([metric], self.target, self.y, predictions, self.weights)[0, 0])


def labelled_rows(
    model: Model, table: Table, truth: Column, rows: Rows, weights: Floats | None, limits: Limits
) -> LabelledRows:
    """`truth` is known at `rows`. `table` and `weights` span the same rows as it does."""
    target, y, findings = model.target, truth.values[rows], []
    if target.task == "classification":
        labels, codes = read_classes(truth, rows, limits)
        labels = tuple(match_labels(labels, target.classes, quoted(truth.name)))
        target = _widened(target, labels)
        places = {label: place for place, label in enumerate(target.classes)}
        y = np.array([places[label] for label in labels], dtype=np.float64)[codes]
        if unseen := [label for label in target.classes if label not in model.target.classes]:
            message = f"The model never saw {len(unseen):,} of these classes, such as {quoted(unseen[0])}."
            findings.append(Finding(code="unseen_class", message=message))
    elif truth.type != "numeric":
        raise InvalidInput(f"The model predicts numbers, and this {quoted(truth.name)} is {truth.type}.")
    columns = columns_at(table.columns, rows)
    return LabelledRows(
        model, Table(columns, len(rows)), target, y, None if weights is None else weights[rows], findings
    )


def _widened(target: Target, labels: Sequence[Label]) -> Target:
    if set(labels) <= set(target.classes):
        return target
    if isinstance(labels[0], str) != isinstance(target.classes[0], str) or set(labels).isdisjoint(
        target.classes
    ):
        raise InvalidInput(
            f"This {quoted(target.name)} holds labels such as {quoted(labels[0])}, "
            f"but the model's are such as {quoted(target.classes[0])}."
        )
    classes = tuple(sorted({*target.classes, *labels}))
    costs = None
    if target.costs is not None:
        places = [classes.index(label) for label in target.classes]
        costs = 1.0 - np.eye(len(classes))
        costs[np.ix_(places, places)] = target.costs
    return Target(target.name, target.task, classes, costs=costs)
