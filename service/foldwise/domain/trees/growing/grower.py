"""Steer the growing kernel: give it room, hand parts of a large tree to idle threads, and join the parts."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import starmap
from threading import Semaphore
from typing import NamedTuple, Self

import numpy as np

from foldwise.domain.trees.data.training import Source
from foldwise.domain.trees.growing.buffers import (
    FORK,
    TASK,
    USED,
    Arena,
    Sapling,
    Settings,
    enlarged,
    new_scratch,
)
from foldwise.domain.trees.growing.grow import grow_some, room_needed
from foldwise.domain.trees.structure import NODE, RULE, Records, Structure, joined

# A few milliseconds of work: a grower looks for an idle thread this often, and hands over nothing smaller.
TURN_CELLS = 1 << 20
MIN_HANDED_CELLS = 1 << 14


class Grown(NamedTuple):
    """The trees of all leaf sizes in one. `shaping.extract` picks one out."""

    structure: Structure
    forks: Records


@dataclass(frozen=True)
class _Crew:
    pool: ThreadPoolExecutor
    idle: Semaphore


def grow(arena: Arena, source: Source, settings: Settings, threads: int) -> Grown:
    """The arena is used up. The result does not depend on the number of threads, but for its numbering."""
    root = np.zeros(1, TASK)
    root["n"] = root["top"] = len(arena.samples)
    root["end_size"] = len(settings.leaf_sizes)
    first = _Grower(arena, source, settings, root, np.zeros(1, np.int64))
    if threads == 1:
        return first.run(None).grown()
    with ThreadPoolExecutor(threads) as pool:
        growers = [first.run(_Crew(pool, Semaphore(threads - 1)))]
        for grower in growers:
            growers.extend(future.result() for _, future in grower.handed)
    return _join(growers)


class _Grower:
    """Grows the subtrees of some tasks, whose roots are its first nodes."""

    def __init__(
        self, arena: Arena, source: Source, settings: Settings, tasks: Records, depths: Records
    ) -> None:
        self.arena, self.source, self.settings = arena, source, settings
        self.handed: list[tuple[Records, Future[_Grower]]] = []
        self.max_branches = max(2, int(source.columns["n_codes"].max()))
        self.max_samples = int((tasks["n"] + tasks["n_shared"]).max())
        n = len(tasks)
        nodes, forks, used = np.zeros(n, NODE), np.zeros(n, FORK), np.zeros(1, USED)
        nodes["depth"], forks["sure_up_to"], tasks["node"] = depths, np.inf, np.arange(n)
        used["nodes"] = used["tasks"] = n
        values = np.empty((n, max(1, settings.n_classes)))
        self.sapling = Sapling(
            Structure(nodes, values, np.empty(0, RULE), np.empty((0, 2), np.int32)), forks, tasks, used
        )
        # What lies past a task's top may belong to the grower that handed it over.
        self.own_samples = 0

    def run(self, crew: _Crew | None) -> Self:
        scratch = new_scratch(self.max_samples, self.arena.slots, self.settings.n_classes, self.max_branches)
        budget = max(1, TURN_CELLS // len(self.source.columns)) if crew else 1 << 62
        while self.sapling.used["tasks"][0]:
            limits = self._make_room()
            grow_some(self.sapling, self.arena, self.source, self.settings, scratch, limits, budget)
            if crew:
                self._hand_over(crew)
        if crew:
            crew.idle.release()
        return self

    def grown(self) -> Grown:
        n_nodes, n_rules, n_categories, _, _ = self.sapling.used[0].item()
        nodes, values, rules, categories = self.sapling.structure
        structure = Structure(nodes[:n_nodes], values[:n_nodes], rules[:n_rules], categories[:n_categories])
        return Grown(structure, self.sapling.forks[:n_nodes])

    def _make_room(self) -> Records:
        """Returns the counts up to which any one more node is sure to fit."""
        (nodes, values, rules, categories), forks, tasks, used = self.sapling
        n_nodes, n_rules, n_categories, n_tasks, _ = used[0].item()
        new_nodes, new_rules = self.max_branches + 1, self.settings.max_surrogates + 1
        new_categories, ahead = new_rules * self.max_branches, min(self.max_samples, 2048)
        nodes, values, forks = (
            enlarged(one, n_nodes, n_nodes + new_nodes + ahead) for one in (nodes, values, forks)
        )
        rules = enlarged(rules, n_rules, n_rules + new_rules + ahead)
        categories = enlarged(categories, n_categories, n_categories + new_categories + ahead)
        tasks = enlarged(tasks, n_tasks, n_tasks + new_nodes + 64)
        self.sapling = Sapling(Structure(nodes, values, rules, categories), forks, tasks, used)
        if (needed := room_needed(tasks[n_tasks - 1])) > self.own_samples:
            self._enlarge_arena(int(tasks["top"][n_tasks - 1]), 2 * needed)
        limits = (
            len(nodes) - new_nodes,
            len(rules) - new_rules,
            len(categories) - new_categories,
            len(tasks) - new_nodes,
        )
        return np.array([(*limits, self.own_samples)], USED)

    def _enlarge_arena(self, n_used: int, capacity: int) -> None:
        samples, words, slots = self.arena
        self.arena = Arena(
            np.empty(capacity, samples.dtype), np.empty((len(words), capacity), np.int64), slots
        )
        self.arena.samples[:n_used], self.arena.words[:, :n_used] = samples[:n_used], words[:, :n_used]
        self.own_samples = capacity

    def _hand_over(self, crew: _Crew) -> None:
        """Give away about half, from the bottom of the stack: no task above writes to those slices."""
        tasks, used = self.sapling.tasks, self.sapling.used
        waiting = tasks[: used["tasks"][0]]
        if len(waiting) < 2:
            return
        sizes = (waiting["n"] + waiting["n_shared"]).cumsum()
        n_given = int(np.abs(sizes[:-1] - sizes[-1] / 2).argmin()) + 1
        smaller_part = min(sizes[n_given - 1], sizes[-1] - sizes[n_given - 1])
        if smaller_part * len(self.source.columns) < MIN_HANDED_CELLS or not crew.idle.acquire(
            blocking=False
        ):
            return
        given = waiting[:n_given].copy()
        roots = given["node"].copy()
        helper = _Grower(
            self.arena, self.source, self.settings, given, self.sapling.structure.nodes["depth"][roots]
        )
        self.handed.append((roots, crew.pool.submit(helper.run, crew)))
        tasks[: len(waiting) - n_given] = waiting[n_given:].copy()
        used["tasks"] -= n_given


def _join(growers: list[_Grower]) -> Grown:
    """A node that was handed over gives way, at every leaf size, to the root that its helper grew."""
    parts = [grower.grown() for grower in growers]
    first_nodes, n_nodes, n_rules, n_categories = {}, 0, 0, 0
    for grower, (structure, forks) in zip(growers, parts, strict=True):
        first_nodes[grower] = n_nodes
        forks["alternative"] += n_nodes
        structure.nodes["first_child"] += n_nodes
        structure.nodes["first_rule"] += n_rules
        structure.rules["first_category"] += n_categories
        n_nodes += len(structure.nodes)
        n_rules += len(structure.rules)
        n_categories += len(structure.categories)
    for grower, (_, forks) in zip(growers, parts, strict=True):
        for roots, future in grower.handed:
            forks["sure_up_to"][roots] = -np.inf
            forks["alternative"][roots] = first_nodes[future.result()] + np.arange(len(roots))
    arrays = zip(*(part.structure for part in parts), strict=True)
    return Grown(Structure(*starmap(joined, arrays)), joined(*(part.forks for part in parts)))
