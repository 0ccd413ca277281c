"""Fit trees: grow, apply the size limits, and prune. A single tree is fitted as a group of one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from foldwise.domain.core.arrays import Rows
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.data.training import TrainingSet, prepare_training_set, weigh_rows
from foldwise.domain.trees.params import TreeParams
from foldwise.domain.trees.pruners.base import PruningData, Subtree
from foldwise.domain.trees.pruners.registry import PRUNERS
from foldwise.domain.trees.pruning.pre_pruning import SubtreeSet, grow_subtrees
from foldwise.domain.trees.pruning.subtrees import count_leaves, extract_subtree, without_unused_rules
from foldwise.domain.trees.splitting.rounding import shorten_thresholds
from foldwise.domain.trees.structure import Records
from foldwise.domain.trees.tree import Tree, are_unequal


class FittedGroup(NamedTuple):
    """The trees of the candidates that grew together."""

    training: TrainingSet
    unpruned: list[SubtreeSet]
    pruned: list[SubtreeSet]
    ccp_alphas: dict[int, float | None]
    """The alpha that a candidate was pruned at, by the candidate's index."""


def fit_tree(task: Task, train: Rows, params: TreeParams, threads: int = 1) -> Tree:
    """Fit one tree on the rows `train`, in which a row may be repeated."""
    training, [unpruned], [pruned], ccp_alphas = fit_group(task, train, [params], threads)
    structure = without_unused_rules(extract_subtree(pruned.structure, pruned.splits[0]))
    shorten_thresholds(structure.rules, training)
    leaves_before_pruning = None
    if PRUNERS[params.pruning].prunes:
        leaves_before_pruning = count_leaves(unpruned.structure, unpruned.splits[0])
    return Tree(
        training.features(),
        task.target,
        params.criterion,
        structure,
        leaves_before_pruning,
        ccp_alphas.get(0),
        are_unequal(training.samples["weight"] / training.samples["count"]),
    )


def check_validation_rows(task: Task, params: TreeParams, train: Rows | None = None) -> None:
    """Refuse, before any work is queued, validation rows that the pruner could not use."""
    PRUNERS[params.pruning].check_rows(task, task.rows if train is None else train, params)


def training_and_validation(
    task: Task, train: Rows, params: TreeParams, threads: int
) -> tuple[TrainingSet, Records]:
    """Return the training set that a tree grows on, and the samples that its pruner holds out."""
    samples, validation = PRUNERS[params.pruning].hold_out(task, weigh_rows(task, train, params), params)
    return prepare_training_set(task, samples, params, threads), validation


def fit_group(task: Task, train: Rows, candidates: Sequence[TreeParams], threads: int) -> FittedGroup:
    """Fit the candidates of one sharing group (see `candidates.sharing_groups`)."""
    training, validation = training_and_validation(task, train, candidates[0], threads)
    unpruned = list(grow_subtrees(training, candidates, threads))
    if not any(PRUNERS[params.pruning].prunes for params in candidates):
        return FittedGroup(training, unpruned, unpruned, {})
    subtrees = _prune(PruningData(training, validation, threads), candidates, unpruned)
    pruned = [regrouped for grown in unpruned for regrouped in _regroup(grown, subtrees)]
    ccp_alphas = {member: subtree.ccp_alpha for member, subtree in subtrees.items()}
    return FittedGroup(training, unpruned, pruned, ccp_alphas)


def _prune(
    data: PruningData, candidates: Sequence[TreeParams], unpruned: Sequence[SubtreeSet]
) -> dict[int, Subtree]:
    """Give each pruner all of its candidates at once, so that it can share work among them."""
    subtrees = {
        member: Subtree(grown.structure, splits)
        for grown in unpruned
        for member, splits in zip(grown.members, grown.splits, strict=True)
    }
    for name in dict.fromkeys(params.pruning for params in candidates):
        members = [member for member in subtrees if candidates[member].pruning == name]
        pruned = PRUNERS[name].prune(
            data, [candidates[member] for member in members], [subtrees[member] for member in members]
        )
        subtrees.update(zip(members, pruned, strict=True))
    return subtrees


def _regroup(grown: SubtreeSet, subtrees: dict[int, Subtree]) -> Iterator[SubtreeSet]:
    """Keep together the candidates that still share the grown tree. Subtree raising makes a new tree."""
    sharing = []
    splits = grown.splits.copy()
    for index, member in enumerate(grown.members):
        subtree = subtrees[member]
        if subtree.structure is grown.structure:
            sharing.append(index)
            splits[index] = subtree.splits
        else:
            yield SubtreeSet(subtree.structure, [member], subtree.splits[None, :])
    if sharing:
        yield SubtreeSet(grown.structure, [grown.members[index] for index in sharing], splits[sharing])
