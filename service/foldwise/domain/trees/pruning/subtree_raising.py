"""C4.5's error-based pruning with subtree raising (Quinlan, 1993).

From the leaves up, a node is kept, made a leaf, or replaced by its heaviest child, whichever has the fewest
estimated errors. A raised child takes all of the node's samples, and is then pruned again.
"""

from typing import Any, NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Floats
from foldwise.domain.trees.data.training import TrainingSet
from foldwise.domain.trees.growing.buffers import (
    SAMPLE_RANGE_FIELDS,
    PartitionBuffers,
    new_partition_buffers,
    with_capacity,
)
from foldwise.domain.trees.growing.partition import (
    assign_branch,
    copy_samples,
    measure_branches,
    partition_samples,
    switch_to_copy,
)
from foldwise.domain.trees.jit import copy_record, inlined, kernel
from foldwise.domain.trees.prediction.routing import NO_ANSWER, FeatureMatrix, choose_branch
from foldwise.domain.trees.pruning.error_estimates import ERROR_TOLERANCE, estimate_errors, z_score
from foldwise.domain.trees.pruning.subtrees import extract_subtree
from foldwise.domain.trees.splitting.impurity import summarise_node
from foldwise.domain.trees.splitting.node_stats import C45_TOLERANCE
from foldwise.domain.trees.structure import NODE, Records, Structure, internal_nodes

# The recursion runs on an explicit stack, and each frame is at one of these stages.
_REFIT = 0  # Recompute the node from the samples that reach it, and then prune its children.
_TRY_RAISING = 1  # The children are pruned. Send all the node's samples down its heaviest child.
_ESTIMATE_RAISED = 2  # Add up the errors of that child's leaves, without changing the tree.
_DECIDE = 3  # Compare the three estimates.
_FRAME = np.dtype([("stage", "i8"), ("node", "i8"), *SAMPLE_RANGE_FIELDS])


class _RaisingState(NamedTuple):
    structure: Structure
    matrix: FeatureMatrix
    confidence: float
    z: float
    errors: Floats
    """Each node's estimated errors: as a leaf until it is decided, and then as the subtree that was kept."""
    raised_errors: Floats
    """Its one element is the estimate for the child that is being tried in its parent's place."""
    spare_node: Records
    spare_value: Floats
    partition: PartitionBuffers


def prune_with_raising(training: TrainingSet, unpruned: Structure, confidence: float) -> Structure:
    structure = unpruned._replace(nodes=unpruned.nodes.copy(), values=unpruned.values.copy())
    samples = training.samples.copy()
    state = _RaisingState(
        structure=structure,
        matrix=training.arrays.matrix,
        confidence=confidence,
        z=z_score(confidence),
        errors=np.zeros(len(structure.nodes)),
        raised_errors=np.zeros(1),
        spare_node=np.empty(1, NODE),
        spare_value=np.empty(structure.values.shape[1]),
        partition=new_partition_buffers(len(samples), int(structure.nodes["n_children"].max())),
    )
    # The stack holds at most one frame for each node. Its last element is a copy of the current frame.
    stack = np.zeros(len(structure.nodes) + 2, _FRAME)
    stack["n_own"][0] = stack["free_start"][0] = len(samples)
    n_frames = 1
    while n_frames := _run_frames(state, samples, stack, n_frames):
        samples = with_capacity(samples, len(samples), len(samples) + len(training.samples))
    pruned = extract_subtree(structure, internal_nodes(structure))
    # An empty leaf predicts as its parent does, whose value raising may have changed.
    empty = np.flatnonzero(pruned.nodes["weight"] == 0)
    pruned.values[empty] = pruned.values[pruned.nodes["parent"][empty]]
    return pruned


@kernel
def _run_frames(state: _RaisingState, samples: Records, stack: Records, n_frames: int) -> int:
    """Work through the stack, and return the frames left. Some are left only if `samples` needs more room."""
    while n_frames:
        frame = stack[n_frames - 1]
        if frame.n_missing:
            if frame.free_start + frame.n_own + frame.n_missing > len(samples):
                break
            copy_samples(samples, frame)
            switch_to_copy(frame)
        if frame.stage == _TRY_RAISING:
            copy_record(stack[n_frames], frame)
            stack[n_frames].stage = _ESTIMATE_RAISED
            stack[n_frames].node = _heaviest_child(state.structure.nodes, frame.node)
            n_frames += 1
            frame.stage = _DECIDE
            state.raised_errors[0] = 0.0
        elif frame.stage == _DECIDE:
            if _decide(state, frame.node):
                frame.stage = _REFIT
            else:
                n_frames -= 1
        else:
            n_frames = _visit_node(state, samples[frame.start : frame.start + frame.n_own], stack, n_frames)
    return n_frames


@inlined
def _visit_node(state: _RaisingState, samples: Records, stack: Records, n_frames: int) -> int:
    """Run a _REFIT or _ESTIMATE_RAISED frame, push its children likewise, and return the stack's size."""
    copy_record(stack[-1], stack[n_frames - 1])
    frame = stack[-1]
    structure = state.structure
    partition = state.partition
    node = structure.nodes[frame.node]
    refits = frame.stage == _REFIT
    if refits or node.n_children == 0:
        summary = node if refits else state.spare_node[0]
        value = structure.values[frame.node] if refits else state.spare_value
        summarise_node(samples, True, True, summary, value)
        errors = estimate_errors(summary.weight, value, state.confidence, state.z)
        if refits:
            state.errors[frame.node] = errors
        else:
            state.raised_errors[0] += errors
    if node.n_children == 0:
        return n_frames - 1
    if refits:
        stack[n_frames - 1].stage = _TRY_RAISING
    else:
        n_frames -= 1

    n_branches = node.n_children
    for i in range(len(samples)):
        branch, _ = choose_branch(structure, node, state.matrix, samples[i].row)
        partition.branch_of[i] = n_branches if branch == NO_ANSWER else branch
    measure_branches(samples, n_branches, False, partition)
    partition_samples(samples, n_branches, partition)
    branches = partition.branches[: n_branches + 1]
    for branch in range(n_branches):
        if branches[branch].n_samples:
            copy_record(stack[n_frames], frame)
            stack[n_frames].node = node.first_child + branch
            assign_branch(stack[n_frames], frame.start, branches, branch)
            n_frames += 1
    return n_frames


@inlined
def _heaviest_child(nodes: Records, parent: int) -> Any:
    """Return the child with the most weight. As in C4.5, the last one wins a tie."""
    first_child = nodes[parent].first_child
    heaviest = first_child
    for child in range(first_child, first_child + nodes[parent].n_children):
        if nodes[child].weight >= nodes[heaviest].weight - C45_TOLERANCE:
            heaviest = child
    return heaviest


@inlined
def _decide(state: _RaisingState, index: int) -> bool:
    """Keep the node, make it a leaf, or raise its heaviest child. Return whether the child was raised."""
    nodes = state.structure.nodes
    node = nodes[index]
    as_leaf = state.errors[index]
    as_raised = state.raised_errors[0]
    as_subtree = 0.0
    for child in range(node.first_child, node.first_child + node.n_children):
        as_subtree += state.errors[child]
    if as_leaf <= min(as_subtree, as_raised) + ERROR_TOLERANCE + C45_TOLERANCE:
        node.n_children = 0
    elif as_raised <= as_subtree + ERROR_TOLERANCE + C45_TOLERANCE:
        copy_record(nodes[index], nodes[_heaviest_child(nodes, index)])
        return True
    else:
        state.errors[index] = as_subtree
    return False
