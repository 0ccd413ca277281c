"""How each column would split a set of rows: a textbook's table of gains, and a node's competing splits."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.data.bins import NO_LEVELS
from foldwise.domain.trees.data.sorted_columns import lay_out
from foldwise.domain.trees.data.training import Training
from foldwise.domain.trees.fit import set_up
from foldwise.domain.trees.growing.buffers import Arena
from foldwise.domain.trees.growing.grower import grow
from foldwise.domain.trees.params import TreeParams
from foldwise.domain.trees.prediction.traversal import spread
from foldwise.domain.trees.pruning.pre_pruning import loosest_settings
from foldwise.domain.trees.structure import Records, Structure
from foldwise.domain.trees.tree import Feature, Rule, Tree, read_rule


class FeatureScore(NamedTuple):
    """In bits. Conditional values are of the rows whose cell is known; gains are times those rows' share."""

    feature: Feature
    threshold: float | None
    """Of a numeric column: the one that gains most information. All but `best_binary` describe that split."""
    conditional_entropy: float | None
    information_gain: float
    split_information: float
    gain_ratio: float | None
    conditional_gini: float | None
    gini_gain: float
    best_binary: Rule | None
    """The two-way split of least Gini."""
    best_binary_gini: float | None


class FeatureScores(NamedTuple):
    entropy: float
    gini: float
    features: list[FeatureScore]


class Competitor(NamedTuple):
    rule: Rule
    gain: float
    """The fall in impurity by which the algorithm ranks it; for C4.5, after the charge for the threshold."""
    gain_ratio: float | None
    """Where that is the criterion."""
    n_samples: list[float]


def feature_scores(task: Task, rows: Rows) -> FeatureScores:
    """Best gain first."""
    if task.target.task != "classification":
        raise InvalidInput(
            f"Feature scores need classes, and {quoted(task.target.name)} is a regression target."
        )
    by_gini, by_entropy = TreeParams(criterion="gini"), TreeParams(criterion="entropy")
    training, _ = set_up(task, rows, by_gini, 1)
    samples = training.samples
    stumps = _stumps(training, samples, by_entropy), _stumps(training, samples, by_gini)
    scores = [
        _score(training, position, feature, *(_first_rule(stump) for stump in pair))
        for position, (feature, *pair) in enumerate(zip(training.features(), *stumps, strict=True))
    ]
    classes = np.bincount(samples["y"].astype(np.intp), samples["weight"]).astype(np.float64)
    scores.sort(key=lambda score: -round(score.information_gain, 10))
    return FeatureScores(_entropy(classes), _gini(classes), scores)


def competing_splits(task: Task, train: Rows, params: TreeParams, tree: Tree, node: int) -> list[Competitor]:
    """Each column's best split of the training rows that reach the node, best first."""
    training, _ = set_up(task, train, params, 1)
    samples = _samples_at(training, tree.structure, node)
    if not len(samples):
        return []
    competitors = []
    for position, stump in enumerate(_stumps(training, samples, params)):
        if rule := _first_rule(stump):
            root, branches = stump.nodes[0], stump.nodes[1:]
            gain, ratio = float(root["gain"] / root["weight"]), None
            if params.criterion == "gain_ratio":
                missing = samples["weight"][np.isnan(training.cells_of(position, samples))].sum()
                ratio = gain / _entropy(
                    np.append(branches["weight"] * (1 - missing / root["weight"]), missing)
                )
            competitors.append(Competitor(rule, gain, ratio, branches["n_samples"].tolist()))
    unit = tree.node(node).impurity or 1.0
    return sorted(competitors, key=lambda one: -round(one.gain_ratio or one.gain / unit, 10))


def _stumps(training: Training, samples: Records, params: TreeParams) -> Iterator[Structure]:
    """A tree of one split for each feature. Such a tree leaves the words as they are, so all can use them."""
    settings, _ = loosest_settings(training, [params])
    settings = settings._replace(max_depth=1, min_split=0.0, min_gain=0.0)
    words, slots = lay_out(training.source, samples, NO_LEVELS, settings.n_classes, 1)
    for feature in range(len(words)):
        alone = settings._replace(first_feature=feature, end_feature=feature + 1)
        yield grow(Arena(samples.copy(), words, slots), training.source, alone, 1).structure


def _first_rule(stump: Structure) -> Rule | None:
    return read_rule(stump, 0) if len(stump.rules) else None


def _samples_at(training: Training, structure: Structure, node: int) -> Records:
    parents, on_the_way = structure.nodes["parent"], np.zeros(len(structure.nodes), np.bool_)
    ancestor = parents[node]
    while ancestor >= 0:
        on_the_way[ancestor], ancestor = True, parents[ancestor]
    nodes = structure.nodes.copy()
    nodes["n_children"] *= on_the_way
    batches = spread(structure._replace(nodes=nodes), training.source.cells, training.samples["row"].copy())
    arrivals = np.concatenate([batch[batch["node"] == node] for batch in batches])
    samples: Records = training.samples[arrivals["position"]]
    samples["weight"] *= arrivals["share"]
    samples["count"] *= arrivals["share"]
    return samples


def _score(
    training: Training, position: int, feature: Feature, by_entropy: Rule | None, by_gini: Rule | None
) -> FeatureScore:
    samples = training.samples
    cells = training.cells_of(position, samples)
    known = ~np.isnan(cells)
    if not known.any():
        return FeatureScore(feature, None, None, 0.0, 0.0, None, None, 0.0, None, None)
    cells, classes, weights = cells[known], samples["y"][known].astype(np.intp), samples["weight"][known]

    def crosstab(branches: Records) -> Floats:
        n_branches, n_classes = int(branches.max()) + 1, int(classes.max()) + 1
        cell_of = branches.astype(np.intp) * n_classes + classes
        return (
            np.bincount(cell_of, weights, n_branches * n_classes).reshape(n_branches, -1).astype(np.float64)
        )

    threshold = by_entropy.threshold if by_entropy else None
    table = crosstab(
        cells if feature.type == "categorical" else cells > (np.inf if threshold is None else threshold)
    )
    missing = samples["weight"][~known].sum()
    share, entropy, gini = weights.sum() / (weights.sum() + missing), _entropy(table), _gini(table)
    gain = share * max(0.0, _entropy(table.sum(axis=0)) - entropy)
    information = _entropy(np.append(table.sum(axis=1), missing))
    return FeatureScore(
        feature,
        threshold,
        entropy,
        float(gain),
        information,
        float(gain / information) if information else None,
        gini,
        float(share * max(0.0, _gini(table.sum(axis=0)) - gini)),
        by_gini,
        _gini(crosstab(_goes_left(by_gini, cells))) if by_gini else None,
    )


def _goes_left(rule: Rule, cells: Floats) -> Records:
    if rule.threshold is not None:
        return cells <= rule.threshold
    return np.isin(cells, [code for code, branch in rule.branches.items() if branch == 0])


def _shares(weights: Floats) -> tuple[Floats, Floats]:
    """Each class's share of its branch (the last axis), and each branch's share of the whole."""
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1), totals / totals.sum()


def _entropy(weights: Floats) -> float:
    classes, branches = _shares(weights)
    return float((branches * entr(classes)).sum() / np.log(2))


def _gini(weights: Floats) -> float:
    classes, branches = _shares(weights)
    return float((branches * classes * (1 - classes)).sum())
