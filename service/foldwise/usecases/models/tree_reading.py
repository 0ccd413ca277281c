"""Look inside a stored tree: its nodes, their competing splits, and its pruning path."""

from foldwise.domain.core.errors import Conflict, NotFound, quoted
from foldwise.domain.core.schema import Label, Schema
from foldwise.domain.core.table import plain_number
from foldwise.domain.learners.preprocessing.model import without_steps
from foldwise.domain.learners.preprocessing.readable_tree import readable_rule
from foldwise.domain.learners.registry import find_learner
from foldwise.domain.trees.params import TreeParams
from foldwise.domain.trees.pruning.cost_complexity import pruning_path
from foldwise.domain.trees.splitting.scores import competing_splits
from foldwise.domain.trees.tree import Rule, Tree
from foldwise.jobs.kinds.fit import task_of
from foldwise.jobs.model_record import FitSetup, read_rows
from foldwise.render.conditions import (
    Condition,
    branches_of,
    prediction_of,
    rule_conditions,
    shown_threshold,
)
from foldwise.storage.models import ROWS
from foldwise.usecases import jobs
from foldwise.usecases.models.records import load_model, load_tree
from foldwise.usecases.paging import Page, Window
from foldwise.usecases.service import Service


class SplitWords(Schema):
    feature: str
    threshold: float | str | None
    """A number or a date. Values up to it take the first branch, except in a surrogate."""
    conditions: list[str]
    """One for each branch."""


class Surrogate(SplitWords):
    agreement: float
    """The share of the weight that it sends down the same branch as the node's own split."""


class CompetingSplit(SplitWords):
    gain: float
    """The decrease in impurity, by the tree's criterion."""
    gain_ratio: float | None
    n_samples: list[float]
    """For each branch."""


class TreeNode(Schema):
    id: int
    parent: int | None
    children: list[int]
    depth: int
    condition: str | None
    """The condition on the branch from the parent to this node."""
    takes_missing: bool
    """A row that lacks the value in `condition` comes here too."""
    feature: str | None
    """What this node tests. Null in a leaf."""
    threshold: float | str | None
    """A number or a date. Values up to it go to the first child."""
    surrogates: list[Surrogate]
    """Tried in order for a row that lacks `feature`."""
    n_samples: int | float
    """The training rows that reached it. A row that went down several branches counts fractionally."""
    weight: float
    impurity: float
    prediction: Label | float
    distribution: list[float] | None
    """Each class's probability, in the order of the tree's `classes`."""


class PruningPath(Schema):
    """The cost-complexity path, from this tree to its root, with the least alpha of each subtree."""

    ccp_alphas: list[float]
    impurities: list[float]
    n_leaves: list[int]


def list_nodes(service: Service, id: str, window: Window) -> Page[TreeNode]:
    tree = load_tree(service, id)
    numbers, next_cursor = window.of(tree.n_nodes)
    leading_to: dict[int, Condition] = {}
    for parent in {tree.parent(number) for number in numbers}:
        if parent is not None:
            leading_to.update(branches_of(tree, parent))
    return Page(items=[_node(tree, n, leading_to.get(n)) for n in numbers], next_cursor=next_cursor)


def _node(tree: Tree, number: int, condition: Condition | None) -> TreeNode:
    node = tree.node(number)
    feature = tree.features[node.rules[0].feature] if node.rules else None
    return TreeNode(
        id=number,
        parent=tree.parent(number),
        children=list(node.children),
        depth=int(tree.structure.nodes["depth"][number]),
        condition=condition.words() if condition else None,
        takes_missing=bool(condition and condition.takes_missing),
        feature=feature.name if feature else None,
        threshold=shown_threshold(feature, node.rules[0].threshold) if feature else None,
        surrogates=[
            Surrogate(**vars(_describe_split(tree, rule, len(node.children))), agreement=rule.agreement)
            for rule in node.rules[1:]
        ],
        n_samples=plain_number(node.n_samples),
        weight=node.weight,
        impurity=node.impurity,
        prediction=prediction_of(tree, number),
        distribution=list(node.value) if tree.target.classes else None,
    )


def list_competing_splits(service: Service, id: str, number: int, window: Window) -> Page[CompetingSplit]:
    row = jobs.succeeded(service, jobs.TREES, id)
    model = load_model(service, row)
    inner, steps = without_steps(model)
    tree, fitted = model.tree, inner.tree
    assert tree is not None and fitted is not None
    if not 0 <= number < tree.n_nodes:
        raise NotFound(f"The tree {quoted(id)} has no node {number}; they run from 0 to {tree.n_nodes - 1}.")
    setup = FitSetup.model_validate(row.request)
    if setup.params is None:
        raise Conflict(f"The tree {quoted(id)} was imported, so it has no training rows to split again.")
    train = read_rows(jobs.blob(service, jobs.TREES, id, ROWS)).train
    task = find_learner(setup.algorithm).inner_task(task_of(service, setup))
    competitors = competing_splits(task, train, TreeParams.model_validate(setup.params), fitted, number)
    span, next_cursor = window.of(len(competitors))
    items = [
        CompetingSplit(
            **vars(_describe_split(tree, readable_rule(rival.rule, fitted, steps), len(rival.n_samples))),
            gain=rival.gain,
            gain_ratio=rival.gain_ratio,
            n_samples=list(rival.n_samples),
        )
        for rival in competitors[span.start : span.stop]
    ]
    return Page(items=items, next_cursor=next_cursor)


def pruning_path_of(service: Service, id: str) -> PruningPath:
    alphas, impurities, n_leaves = (values.tolist() for values in pruning_path(load_tree(service, id)))
    return PruningPath(ccp_alphas=alphas, impurities=impurities, n_leaves=n_leaves)


def _describe_split(tree: Tree, rule: Rule, n_branches: int) -> SplitWords:
    feature = tree.features[rule.feature]
    return SplitWords(
        feature=feature.name,
        threshold=shown_threshold(feature, rule.threshold),
        conditions=[condition.words() for condition in rule_conditions(feature, rule, n_branches)],
    )
