"""The growing loop of all three algorithms: depth first, on a stack of its own."""

from typing import Any

import numpy as np

from foldwise.domain.trees.data.training import Source
from foldwise.domain.trees.growing.buffers import (
    C45,
    CART,
    Arena,
    Division,
    Sapling,
    Scratch,
    Settings,
    new_node,
)
from foldwise.domain.trees.growing.partition import (
    aim_at_branch,
    copy_samples,
    copy_words,
    move_to_copy,
    sort_samples,
    sort_words,
    weigh_branches,
)
from foldwise.domain.trees.jit import copy_record, kernel, kernel_step
from foldwise.domain.trees.prediction.routing import NO_ANSWER, choose_branch
from foldwise.domain.trees.splitting.histogram import bequeath, count_entries
from foldwise.domain.trees.splitting.impurity import SIZE_SLACK, Focus, summarise
from foldwise.domain.trees.splitting.node_stats import focus_on
from foldwise.domain.trees.splitting.rules import write_split
from foldwise.domain.trees.splitting.splitter import choose_feature
from foldwise.domain.trees.splitting.surrogates import add_surrogates
from foldwise.domain.trees.structure import Records


@kernel
def grow_some(
    sapling: Sapling,
    arena: Arena,
    source: Source,
    settings: Settings,
    scratch: Scratch,
    limits: Records,
    budget: int,
) -> None:
    """Take tasks until none is left, `budget` samples have been seen, or a count passes its limit."""
    used, limit = sapling.used[0], limits[0]
    while used.tasks and budget > 0:
        task = sapling.tasks[used.tasks - 1]
        if (
            used.nodes > limit.nodes
            or used.rules > limit.rules
            or used.categories > limit.categories
            or used.tasks > limit.tasks
            or room_needed(task) > limit.samples
        ):
            return
        budget -= task.n + task.n_shared
        used.tasks -= 1
        # The tasks that this one makes will take its place on the stack.
        copy_record(scratch.task[0], task)
        _grow_node(sapling, scratch.task[0], arena, source, settings, scratch)


@kernel_step
def room_needed(task: Any) -> int:
    """How far the task may write in the arena, beyond its own slice."""
    copies = task["n_shared"] > 0 or task["end_size"] - task["first_size"] > 1
    return int(task["top"] + task["n"] + task["n_shared"]) if copies else 0


@kernel_step
def _grow_node(
    sapling: Sapling, task: Any, arena: Arena, source: Source, settings: Settings, scratch: Scratch
) -> None:
    node, value = sapling.structure.nodes[task.node], sapling.structure.values[task.node]
    if task.n_shared:
        copy_samples(arena.samples, task)
    samples = arena.samples[task.top if task.n_shared else task.start :][: task.n + task.n_shared]
    summarise(samples, settings.n_classes > 0, settings.entropy, node, value)
    size = node.weight if settings.algorithm == C45 else node.n_samples
    least = settings.leaf_sizes[task.first_size]
    if node.impurity == 0 or not _may_split(size, node.depth, least, settings):
        return
    if task.n_shared:
        copy_words(arena.words, task)
        move_to_copy(task)

    focus = focus_on(samples, node, value, settings, scratch)
    by_entry = count_entries(task.node, samples, focus, arena.slots, scratch)
    feature = choose_feature(
        arena, task, samples, source, least - SIZE_SLACK, settings, focus, by_entry, scratch
    )
    if feature < 0:
        return
    _fork(sapling, task, size, scratch.offers[feature].sure_up_to, arena, settings)
    node.gain = max(scratch.offers[feature].gain, 0.0)
    if node.gain >= settings.min_gain:
        _split_node(sapling, task, feature, arena, source, settings, focus, scratch)


@kernel_step
def _split_node(
    sapling: Sapling,
    task: Any,
    feature: int,
    arena: Arena,
    source: Source,
    settings: Settings,
    focus: Focus,
    scratch: Scratch,
) -> None:
    node, division = sapling.structure.nodes[task.node], scratch.division
    samples = arena.samples[task.start :][: task.n]
    write_split(sapling, node, feature, task, arena, source, settings, scratch)
    branches, largest = division.branches[: node.n_children + 1], np.inf
    weigh_branches(samples, node.n_children, focus.unit, division)
    if settings.algorithm == CART:
        if node.missing == NO_ANSWER:
            node.missing = branches[1].weight >= branches[0].weight
        if settings.max_surrogates:
            add_surrogates(sapling, node, arena, task.start, samples, source, settings, scratch)
        if branches[-1].n:
            _place_missing(sapling, node, samples, source, division)
            weigh_branches(samples, node.n_children, focus.unit, division)
        largest = max(branches[0].count, branches[1].count)
    sort_samples(samples, node.n_children, division)
    fullest = _add_children(sapling, task, branches)
    if _may_split(largest, node.depth + 1, settings.leaf_sizes[task.first_size], settings):
        sort_words(arena.words, task.start, task.n, node.n_children, division, scratch.spare_words)
        if not branches[-1].n:
            child = node.first_child + fullest
            bequeath(child, samples, branches[fullest], focus, arena.slots, scratch.entries)


@kernel_step
def _may_split(size: float, depth: int, least: float, settings: Settings) -> bool:
    return depth < settings.max_depth and size + SIZE_SLACK >= max(settings.min_split, 2 * least)


@kernel_step
def _fork(
    sapling: Sapling, task: Any, size: float, sure_up_to: float, arena: Arena, settings: Settings
) -> None:
    """The best split is also the best for every leaf size that it satisfies. The larger ones start afresh."""
    first_unmet = task.first_size + 1
    while first_unmet < task.end_size and settings.leaf_sizes[first_unmet] <= sure_up_to:
        first_unmet += 1
    if first_unmet == task.end_size:
        return
    nodes, fork = sapling.structure.nodes, sapling.forks[task.node]
    fork.sure_up_to = settings.leaf_sizes[first_unmet - 1]
    fork.alternative = new_node(sapling, task.node, nodes[task.node].depth)
    copy_record(nodes[fork.alternative], nodes[task.node])
    if _may_split(size, nodes[task.node].depth, settings.leaf_sizes[first_unmet], settings):
        copy_samples(arena.samples, task)
        copy_words(arena.words, task)
        other = _push_like(sapling, task, fork.alternative)
        other.first_size = first_unmet
        move_to_copy(other)
        task.top = other.top
    task.end_size = first_unmet


@kernel_step
def _place_missing(sapling: Sapling, node: Any, samples: Records, source: Source, division: Division) -> None:
    """In CART a row stays whole, and goes where a prediction would send it."""
    n_branches = node.n_children
    for i in range(len(samples)):
        if division.branch_of[i] == n_branches:
            division.branch_of[i] = choose_branch(sapling.structure, node, source.cells, samples[i].row)[0]


@kernel_step
def _add_children(sapling: Sapling, task: Any, branches: Records) -> int:
    """Returns the branch with the most samples. Its turn comes next, so that it can inherit the entries."""
    node, n_branches, fullest = sapling.structure.nodes[task.node], len(branches) - 1, 0
    node.first_child = sapling.used[0].nodes
    for branch in range(n_branches):
        new_node(sapling, task.node, node.depth + 1)
        fullest = branch if branches[branch].n > branches[fullest].n else fullest
    for turn in range(fullest + 1, fullest + 1 + n_branches):
        branch = turn if turn < n_branches else turn - n_branches
        if branches[branch].n:
            aim_at_branch(_push_like(sapling, task, node.first_child + branch), task.start, branches, branch)
    return fullest


@kernel_step
def _push_like(sapling: Sapling, task: Any, node: int) -> Any:
    index = sapling.used[0].tasks
    sapling.used[0].tasks += 1
    copy_record(sapling.tasks[index], task)
    sapling.tasks[index].node = node
    return sapling.tasks[index]
