"""Judge a fitted tree on labelled rows."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.classes import read_classes
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.schema import Finding, Label
from foldwise.domain.core.table import Column, Table
from foldwise.domain.core.target import Target
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.scoring import score
from foldwise.domain.trees.prediction.predict import Shuffler, predict
from foldwise.domain.trees.tree import Tree

# Row numbers of the shuffles that are held at once.
_SHUFFLED_AT_ONCE = 2**23


@dataclass(frozen=True, eq=False)
class Trial:
    tree: Tree
    table: Table
    """The tested features of the labelled rows."""
    target: Target
    """The tree's, widened by any class that it never saw."""
    y: Floats
    weights: Floats | None
    findings: Sequence[Finding]

    def predictions(self, threads: int) -> Predictions:
        return self.in_all_classes(predict(self.tree, self.table, threads=threads))

    def in_all_classes(self, own: Predictions) -> Predictions:
        classes = self.tree.target.classes
        if self.target is self.tree.target:
            return own
        places = np.array([self.target.classes.index(label) for label in classes], dtype=np.int32)
        values = np.zeros((len(own.values), len(self.target.classes)))
        values[:, places] = own.values
        return Predictions(values, own.index, places[self.tree.target.decide(own.values)])

    def score(self, metric: Metric, predictions: Predictions) -> float:
        return float(score([metric], self.target, self.y, predictions, self.weights)[0, 0])


def trial_on(
    tree: Tree, table: Table, truth: Column, rows: Rows, weights: Floats | None, limits: Limits
) -> Trial:
    """`truth` is known at `rows`. `table` and `weights` span the same rows as it does."""
    target, y, findings = tree.target, truth.values[rows], []
    if target.task == "classification":
        labels, codes = read_classes(truth, rows, limits)
        target = _widened(target, labels)
        places = {label: place for place, label in enumerate(target.classes)}
        y = np.array([places[label] for label in labels], dtype=np.float64)[codes]
        if unseen := [label for label in target.classes if label not in tree.target.classes]:
            message = f"The tree never saw {len(unseen):,} of these classes, such as {quoted(unseen[0])}."
            findings.append(Finding(code="unseen_class", message=message))
    elif truth.type != "numeric":
        raise InvalidInput(f"The tree predicts numbers, and this {quoted(truth.name)} is {truth.type}.")
    columns = tuple(replace(column, values=column.values[rows]) for column in table.columns)
    return Trial(
        tree, Table(columns, len(rows)), target, y, None if weights is None else weights[rows], findings
    )


def _widened(target: Target, labels: Sequence[Label]) -> Target:
    if set(labels) <= set(target.classes):
        return target
    if isinstance(labels[0], str) != isinstance(target.classes[0], str) or set(labels).isdisjoint(
        target.classes
    ):
        raise InvalidInput(
            f"This {quoted(target.name)} holds labels such as {quoted(labels[0])}, "
            f"but the tree's are such as {quoted(target.classes[0])}."
        )
    classes = tuple(sorted({*target.classes, *labels}))
    costs = None
    if target.costs is not None:
        places = [classes.index(label) for label in target.classes]
        costs = 1.0 - np.eye(len(classes))
        costs[np.ix_(places, places)] = target.costs
    return Target(target.name, target.task, classes, costs=costs)


def permutation_losses(
    trial: Trial, metric: Metric, repeats: int, seed: int, threads: int
) -> dict[str, Floats]:
    """For each tested feature, how much worse the score gets in each shuffle of its cells."""
    tree, random, shuffler = trial.tree, np.random.default_rng(seed), Shuffler(trial.tree, trial.table)
    scores, at_once = np.empty((len(tree.tested), repeats)), max(1, _SHUFFLED_AT_ONCE // len(trial.y))

    def scores_of(feature: int, orders: Sequence[Rows]) -> list[float]:
        return [trial.score(metric, trial.in_all_classes(own)) for own in shuffler.predict(feature, orders)]

    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, repeats, at_once):
            orders = [random.permutation(len(trial.y)) for _ in range(min(at_once, repeats - first))]
            for at, found in enumerate(pool.map(scores_of, tree.tested, repeat(orders))):
                scores[at, first : first + at_once] = found
    intact = trial.score(metric, trial.predictions(threads))
    losses = intact - scores if metric.higher_is_better else scores - intact
    return {tree.features[feature].name: loss for feature, loss in zip(tree.tested, losses, strict=True)}
