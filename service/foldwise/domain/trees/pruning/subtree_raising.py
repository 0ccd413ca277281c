"""C4.5's pruning, in which a node may also give way to its heaviest child, which then takes all its rows."""

from typing import Any, NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.data.training import Training
from foldwise.domain.trees.growing.buffers import Division, enlarged, new_division
from foldwise.domain.trees.growing.partition import (
    aim_at_branch,
    copy_samples,
    move_to_copy,
    sort_samples,
    weigh_branches,
)
from foldwise.domain.trees.jit import copy_record, kernel, kernel_step
from foldwise.domain.trees.prediction.routing import NO_ANSWER, Cells, choose_branch
from foldwise.domain.trees.pruning.bottom_up import ERROR_SLACK, error_bound, normal_deviate
from foldwise.domain.trees.pruning.subtrees import extract
from foldwise.domain.trees.splitting.impurity import summarise
from foldwise.domain.trees.splitting.node_stats import C45_TIE
from foldwise.domain.trees.structure import NODE, Records, Structure, all_splits

# A node is SETTLEd with the samples that reach it, and its children likewise. Then it is WEIGHed: its
# heaviest child is given all those samples on TRIAL, which changes nothing. Then comes the VERDICT.
SETTLE, WEIGH, TRIAL, VERDICT = range(4)
_STEP = np.dtype(
    [(name, "i8") for name in ("stage", "node", "start", "n", "shared", "n_shared", "top")]
    + [("share", "f8")]
)


class _Court(NamedTuple):
    structure: Structure
    cells: Cells
    confidence: float
    deviate: float
    errors: Floats
    """Each settled subtree's estimated errors, and last those of the trial under way."""
    trial_node: Records
    trial_value: Floats
    division: Division


def prune_with_raising(training: Training, unpruned: Structure, confidence: float) -> Structure:
    structure = unpruned._replace(nodes=unpruned.nodes.copy(), values=unpruned.values.copy())
    samples, max_branches = training.samples.copy(), int(structure.nodes["n_children"].max())
    court = _Court(
        structure,
        training.source.cells,
        confidence,
        normal_deviate(confidence),
        np.zeros(len(structure.nodes) + 1),
        np.empty(1, NODE),
        np.empty(structure.values.shape[1]),
        new_division(len(samples), max_branches),
    )
    # Besides the step in hand, the stack never holds more than one for each node.
    steps, n_steps = np.zeros(len(structure.nodes) + 2, _STEP), 1
    steps["n"][0] = steps["top"][0] = len(samples)
    while n_steps := _prune(court, samples, steps, n_steps):
        samples = enlarged(samples, len(samples), len(samples) + len(training.samples))
    pruned = extract(structure, all_splits(structure))
    empty = np.flatnonzero(pruned.nodes["weight"] == 0)
    pruned.values[empty] = pruned.values[pruned.nodes["parent"][empty]]
    return pruned


@kernel
def _prune(court: _Court, samples: Records, steps: Records, n_steps: int) -> int:
    """Returns the steps left, which is not 0 only if the samples need more room."""
    while n_steps:
        step = steps[n_steps - 1]
        if step.n_shared:
            if step.top + step.n + step.n_shared > len(samples):
                break
            copy_samples(samples, step)
            move_to_copy(step)
        if step.stage == WEIGH:
            copy_record(steps[n_steps], step)
            steps[n_steps].stage = TRIAL
            steps[n_steps].node = _heaviest_child(court.structure.nodes, step.node)
            step.stage, court.errors[-1] = VERDICT, 0.0
            n_steps += 1
        elif step.stage == VERDICT:
            step.stage = SETTLE
            n_steps -= not _judge(court, step.node)
        else:
            n_steps = _descend(court, samples[step.start : step.start + step.n], steps, n_steps)
    return n_steps


@kernel_step
def _descend(court: _Court, samples: Records, steps: Records, n_steps: int) -> int:
    copy_record(steps[-1], steps[n_steps - 1])
    step, structure, division = steps[-1], court.structure, court.division
    node, settling = structure.nodes[step.node], step.stage == SETTLE
    if settling or node.n_children == 0:
        summary = node if settling else court.trial_node[0]
        value = structure.values[step.node] if settling else court.trial_value
        summarise(samples, True, True, summary, value)
        errors = error_bound(summary.weight, value, court.confidence, court.deviate)
        if settling:
            court.errors[step.node] = errors
        else:
            court.errors[-1] += errors
    if node.n_children == 0:
        return n_steps - 1
    if settling:
        steps[n_steps - 1].stage = WEIGH
    else:
        n_steps -= 1

    n_branches = node.n_children
    for i in range(len(samples)):
        branch, _ = choose_branch(structure, node, court.cells, samples[i].row)
        division.branch_of[i] = n_branches if branch == NO_ANSWER else branch
    weigh_branches(samples, n_branches, False, division)
    sort_samples(samples, n_branches, division)
    branches = division.branches[: n_branches + 1]
    for branch in range(n_branches):
        if branches[branch].n:
            copy_record(steps[n_steps], step)
            steps[n_steps].node = node.first_child + branch
            aim_at_branch(steps[n_steps], step.start, branches, branch)
            n_steps += 1
    return n_steps


@kernel_step
def _heaviest_child(nodes: Records, parent: int) -> Any:
    heaviest = first = nodes[parent].first_child
    for child in range(first, first + nodes[parent].n_children):
        if nodes[child].weight >= nodes[heaviest].weight - C45_TIE:
            heaviest = child
    return heaviest


@kernel_step
def _judge(court: _Court, index: int) -> bool:
    """Keep the node, make it a leaf or raise its heaviest child. True if raised: it must be settled again."""
    nodes, errors = court.structure.nodes, court.errors
    node, as_leaf, as_raised, as_subtree = nodes[index], errors[index], errors[-1], 0.0
    for child in range(node.first_child, node.first_child + node.n_children):
        as_subtree += errors[child]
    if as_leaf <= min(as_subtree, as_raised) + ERROR_SLACK + C45_TIE:
        node.n_children = 0
    elif as_raised <= as_subtree + ERROR_SLACK + C45_TIE:
        copy_record(nodes[index], nodes[_heaviest_child(nodes, index)])
        return True
    else:
        errors[index] = as_subtree
    return False
