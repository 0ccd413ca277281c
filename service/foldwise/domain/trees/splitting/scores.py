"""Report how each feature would split a set of rows: a textbook's table of gains, or a node's competitors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.data.bins import NO_BINNED_COLUMNS
from foldwise.domain.trees.data.root import build_root_columns
from foldwise.domain.trees.data.training import TrainingSet
from foldwise.domain.trees.fit import training_and_validation
from foldwise.domain.trees.growing.buffers import GrowingData
from foldwise.domain.trees.growing.grower import grow
from foldwise.domain.trees.params import TreeParams
from foldwise.domain.trees.prediction.fractional import leaf_shares
from foldwise.domain.trees.pruning.pre_pruning import growth_settings, size_limits
from foldwise.domain.trees.splitting.rounding import shorten_thresholds
from foldwise.domain.trees.structure import Records, Structure
from foldwise.domain.trees.tree import Feature, Rule, Tree, read_rule


class FeatureScore(NamedTuple):
    """The scores of one feature, with entropies in bits.

    Conditional impurities are those of the rows whose value is known. Gains are multiplied by those rows'
    share of the weight, as in C4.5.
    """

    feature: Feature
    threshold: float | None
    """A numeric feature's threshold of highest information gain. The next six fields describe that split."""
    conditional_entropy: float | None
    information_gain: float
    split_information: float
    gain_ratio: float | None
    conditional_gini: float | None
    gini_gain: float
    best_binary: Rule | None
    """The two-way split with the lowest Gini impurity."""
    best_binary_gini: float | None


class FeatureScoreTable(NamedTuple):
    entropy: float
    gini: float
    features: list[FeatureScore]


class Competitor(NamedTuple):
    rule: Rule
    gain: float
    """The decrease in impurity by which the algorithm ranks the split, after any MDL penalty."""
    gain_ratio: float | None
    """This is None unless the gain ratio is the tree's criterion."""
    n_samples: list[float]


def feature_scores(task: Task, rows: Rows) -> FeatureScoreTable:
    """Score every feature on the rows, with the highest information gain first."""
    if task.target.task != "classification":
        raise InvalidInput(
            f"Feature scores need classes, and {quoted(task.target.name)} is a regression target."
        )
    training, _ = training_and_validation(task, rows, TreeParams(), 1)
    samples = training.samples
    entropy_rules = map(_root_rule, _stumps(training, samples, TreeParams(criterion="entropy")))
    gini_rules = map(_root_rule, _stumps(training, samples, TreeParams(criterion="gini")))
    scores = [
        _score_feature(training, index, feature, entropy_rule, gini_rule)
        for index, (feature, entropy_rule, gini_rule) in enumerate(
            zip(training.features(), entropy_rules, gini_rules, strict=True)
        )
    ]
    # Gains that differ only by rounding keep the order of their columns.
    scores.sort(key=lambda score: -round(score.information_gain, 10))
    class_weights = np.bincount(samples["y"].astype(np.intp), samples["weight"]).astype(np.float64)
    return FeatureScoreTable(_entropy(class_weights), _gini(class_weights), scores)


def competing_splits(task: Task, train: Rows, params: TreeParams, tree: Tree, node: int) -> list[Competitor]:
    """Return each feature's best split of the training rows that reach the node, best first."""
    training, _ = training_and_validation(task, train, params, 1)
    samples = _samples_at(training, tree.structure, node)
    if not len(samples):
        return []
    competitors = []
    for feature, stump in enumerate(_stumps(training, samples, params)):
        rule = _root_rule(stump)
        if rule is None:
            continue
        root = stump.nodes[0]
        children = stump.nodes[1:]
        gain = float(root["gain"] / root["weight"])
        gain_ratio = None
        if params.criterion == "gain_ratio":
            missing_weight = samples["weight"][np.isnan(training.read_feature(feature, samples))].sum()
            known_weights = children["weight"] * (1 - missing_weight / root["weight"])
            gain_ratio = gain / _entropy(np.append(known_weights, missing_weight))
        competitors.append(Competitor(rule, gain, gain_ratio, children["n_samples"].tolist()))
    impurity = tree.node(node).impurity or 1.0
    return sorted(competitors, key=lambda one: -round(one.gain_ratio or one.gain / impurity, 10))


def _stumps(training: TrainingSet, samples: Records, params: TreeParams) -> Iterator[Structure]:
    """Grow a tree of one split on each feature. Stumps leave the sorted columns unchanged, and share them."""
    settings = growth_settings(training, params, size_limits(training, [params]))
    settings = settings._replace(max_depth=1, min_samples_split=0.0, min_gain=0.0)
    columns, layout = build_root_columns(training.arrays, samples, NO_BINNED_COLUMNS, settings.n_classes, 1)
    for feature in range(len(columns)):
        one_feature = settings._replace(first_feature=feature, end_feature=feature + 1)
        stump = grow(GrowingData(samples.copy(), columns, layout), training.arrays, one_feature, 1).structure
        shorten_thresholds(stump.rules, training)
        yield stump


def _root_rule(stump: Structure) -> Rule | None:
    return read_rule(stump, 0) if len(stump.rules) else None


def _samples_at(training: TrainingSet, structure: Structure, node: int) -> Records:
    """Return the samples that reach a node, by routing all through a tree of its ancestors alone."""
    parents = structure.nodes["parent"]
    is_ancestor = np.zeros(len(structure.nodes), np.bool_)
    ancestor = parents[node]
    while ancestor >= 0:
        is_ancestor[ancestor] = True
        ancestor = parents[ancestor]
    nodes = structure.nodes.copy()
    nodes["n_children"] *= is_ancestor
    rows = training.samples["row"].copy()
    batches = leaf_shares(structure._replace(nodes=nodes), training.arrays.matrix, rows)
    shares = np.concatenate([batch[batch["node"] == node] for batch in batches])
    samples: Records = training.samples[shares["row_index"]]
    samples["weight"] *= shares["share"]
    samples["count"] *= shares["share"]
    return samples


def _score_feature(
    training: TrainingSet, index: int, feature: Feature, entropy_rule: Rule | None, gini_rule: Rule | None
) -> FeatureScore:
    samples = training.samples
    cells = training.read_feature(index, samples)
    known = ~np.isnan(cells)
    if not known.any():
        return FeatureScore(feature, None, None, 0.0, 0.0, None, None, 0.0, None, None)
    cells = cells[known]
    classes = samples["y"][known].astype(np.intp)
    weights = samples["weight"][known]

    def crosstab(branches: Records) -> Floats:
        """Return the weight of each class in each branch, in shape (branches, classes)."""
        n_branches = int(branches.max()) + 1
        n_classes = int(classes.max()) + 1
        totals = np.bincount(branches.astype(np.intp) * n_classes + classes, weights, n_branches * n_classes)
        return totals.reshape(n_branches, n_classes).astype(np.float64)

    threshold = entropy_rule.threshold if entropy_rule else None
    if feature.type == "categorical":
        table = crosstab(cells)
    else:
        table = crosstab(cells > (np.inf if threshold is None else threshold))
    missing_weight = samples["weight"][~known].sum()
    known_share = weights.sum() / (weights.sum() + missing_weight)
    entropy = _entropy(table)
    gini = _gini(table)
    gain = known_share * max(0.0, _entropy(table.sum(axis=0)) - entropy)
    split_information = _entropy(np.append(table.sum(axis=1), missing_weight))
    return FeatureScore(
        feature=feature,
        threshold=threshold,
        conditional_entropy=entropy,
        information_gain=float(gain),
        split_information=split_information,
        gain_ratio=float(gain / split_information) if split_information else None,
        conditional_gini=gini,
        gini_gain=float(known_share * max(0.0, _gini(table.sum(axis=0)) - gini)),
        best_binary=gini_rule,
        best_binary_gini=_gini(crosstab(_goes_left(gini_rule, cells))) if gini_rule else None,
    )


def _goes_left(rule: Rule, cells: Floats) -> Records:
    if rule.threshold is not None:
        return cells <= rule.threshold
    return np.isin(cells, [code for code, branch in rule.branches.items() if branch == 0])


def _shares(weights: Floats) -> tuple[Floats, Floats]:
    """Return each class's share of its branch (the last axis), and each branch's share of the whole."""
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1), totals / totals.sum()


def _entropy(weights: Floats) -> float:
    classes, branches = _shares(weights)
    return float((branches * entr(classes)).sum() / np.log(2))


def _gini(weights: Floats) -> float:
    classes, branches = _shares(weights)
    return float((branches * classes * (1 - classes)).sum())
