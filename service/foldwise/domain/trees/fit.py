"""Fit trees: grow, cut short, prune. One tree alone takes the same steps as a group that grows together."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.data.training import Training, prepare, weigh_rows
from foldwise.domain.trees.params import TreeParams
from foldwise.domain.trees.pruning.bottom_up import prune_by_chi_square, prune_by_error_bound, prune_by_losses
from foldwise.domain.trees.pruning.cost_complexity import critical_alphas, splits_at
from foldwise.domain.trees.pruning.pre_pruning import Cuts, grow_cuts
from foldwise.domain.trees.pruning.subtree_raising import prune_with_raising
from foldwise.domain.trees.pruning.subtrees import count_leaves, extract, without_unused_rules
from foldwise.domain.trees.pruning.validation import choose_alphas, hold_out, node_losses
from foldwise.domain.trees.structure import Records, all_splits
from foldwise.domain.trees.tree import Tree


class Fits(NamedTuple):
    training: Training
    unpruned: list[Cuts]
    pruned: list[Cuts]
    alphas: dict[int, float]
    """Of the candidates that are pruned by cost-complexity."""


def fit_tree(task: Task, train: Rows, params: TreeParams, threads: int = 1) -> Tree:
    training, [unpruned], [pruned], alphas = fit_group(task, train, [params], threads)
    structure = without_unused_rules(extract(pruned.structure, pruned.splits[0]))
    before = None if params.pruning == "none" else count_leaves(unpruned.structure, unpruned.splits[0])
    return Tree(training.features(), task.target, params.criterion, structure, before, alphas.get(0))


def check_validation_rows(task: Task, params: TreeParams, train: Rows | None = None) -> None:
    if params.validation_rows is not None:
        if (last := max(params.validation_rows)) >= len(task.y):
            raise InvalidInput(f"validation_rows names row {last}, but the last row is {len(task.y) - 1}.")
        hold_out(task, weigh_rows(task, task.rows if train is None else train, params), params)


def set_up(task: Task, train: Rows, params: TreeParams, threads: int) -> tuple[Training, Records]:
    """What a tree grows on, and the samples that are held out to prune it by."""
    samples, held = hold_out(task, weigh_rows(task, train, params), params)
    return prepare(task, samples, params, threads), held


def fit_group(task: Task, train: Rows, candidates: Sequence[TreeParams], threads: int) -> Fits:
    training, held = set_up(task, train, candidates[0], threads)
    unpruned = list(grow_cuts(training, candidates, threads))
    if all(params.pruning == "none" for params in candidates):
        return Fits(training, unpruned, unpruned, {})
    alphas = _alphas(training, candidates, unpruned, threads)
    pruned = [one for cuts in unpruned for one in _prune(training, held, candidates, alphas, cuts)]
    return Fits(training, unpruned, pruned, alphas)


def _alphas(
    training: Training, candidates: Sequence[TreeParams], unpruned: list[Cuts], threads: int
) -> dict[int, float]:
    alphas = {
        member: one.ccp_alpha for member, one in enumerate(candidates) if isinstance(one.ccp_alpha, float)
    }
    to_choose = {
        member: critical_alphas(structure, splits[position])
        for structure, members, splits, _ in unpruned
        for position, member in enumerate(members)
        if isinstance(candidates[member].ccp_alpha, str)
    }
    if to_choose:
        chosen = choose_alphas(
            training, [candidates[member] for member in to_choose], list(to_choose.values()), threads
        )
        alphas.update(zip(to_choose, chosen, strict=True))
    return alphas


def _prune(
    training: Training, held: Records, candidates: Sequence[TreeParams], alphas: dict[int, float], cuts: Cuts
) -> Iterator[Cuts]:
    """A pruned tree is one more cut of the shared one, unless subtrees were raised."""
    structure, splits, still_cuts = cuts.structure, cuts.splits.copy(), []
    losses = node_losses(training, structure, held) if len(held) else None
    for position, member in enumerate(cuts.members):
        params = candidates[member]
        if params.confidence is not None and params.algorithm == "c45":
            raised = prune_with_raising(training, extract(structure, splits[position]), params.confidence)
            yield Cuts(raised, [member], all_splits(raised)[None, :])
            continue
        still_cuts.append(position)
        if params.confidence is not None:
            splits[position] = prune_by_error_bound(structure, splits[position], params.confidence)
        elif params.significance is not None:
            splits[position] = prune_by_chi_square(structure, splits[position], params.significance)
        elif member in alphas:
            splits[position] = splits_at(critical_alphas(structure, splits[position]), alphas[member])
        elif losses is not None:
            splits[position] = prune_by_losses(structure, splits[position], losses)
    if still_cuts:
        yield Cuts(structure, [cuts.members[position] for position in still_cuts], splits[still_cuts])
