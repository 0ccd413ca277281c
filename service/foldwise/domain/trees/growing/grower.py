"""Drive the growing kernel: enlarge its buffers, give subtrees to idle threads, and merge the results."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import starmap
from threading import Semaphore
from typing import NamedTuple, Self

import numpy as np

from foldwise.domain.trees.data.training import TrainingArrays
from foldwise.domain.trees.growing.buffers import (
    ALTERNATIVE,
    BUFFER_COUNTS,
    PENDING_NODE,
    GrowingData,
    GrowthSettings,
    TreeBuffers,
    new_scratch,
    with_capacity,
)
from foldwise.domain.trees.growing.grow import grow_nodes, sample_capacity_needed
from foldwise.domain.trees.structure import NODE, RULE, Records, Structure, concatenate_records

# The kernel returns to look for an idle thread after this many cells, which take a few milliseconds.
CELLS_PER_KERNEL_CALL = 2**20
# Less work than this is not worth moving to another thread.
MIN_DELEGATED_CELLS = 2**14
_UNLIMITED_BUDGET = 2**62
# The buffers get room for this many further elements, so that the kernel seldom has to return for more.
_SPARE_NODES = 2048
_SPARE_STACK = 64


class GrownTree(NamedTuple):
    """The trees of all leaf sizes in one structure. `subtrees.extract_subtree` takes one of them out."""

    structure: Structure
    alternatives: Records


@dataclass(frozen=True)
class _ThreadPool:
    executor: ThreadPoolExecutor
    idle_threads: Semaphore


def grow(data: GrowingData, training: TrainingArrays, settings: GrowthSettings, threads: int) -> GrownTree:
    """Grow a tree, reordering `data` in place. The number of threads changes only how nodes are numbered."""
    root = np.zeros(1, PENDING_NODE)
    root["n_own"] = root["free_start"] = len(data.samples)
    root["end_leaf_size"] = len(settings.leaf_sizes)
    first = _Grower(data, training, settings, root, depths=np.zeros(1, np.int64))
    if threads == 1:
        return first.run(None).result()
    with ThreadPoolExecutor(threads) as executor:
        growers = [first.run(_ThreadPool(executor, Semaphore(threads - 1)))]
        # The list grows during the loop, since a grower that was given work may have passed some on.
        for grower in growers:
            growers.extend(future.result() for _, future in grower.delegated)
    return _merge(growers)


class _Grower:
    """Grows the subtrees of some pending nodes on one thread. Their roots are its first nodes."""

    def __init__(
        self,
        data: GrowingData,
        training: TrainingArrays,
        settings: GrowthSettings,
        stack: Records,
        depths: Records,
    ) -> None:
        self.data = data
        self.training = training
        self.settings = settings
        # Each item holds the nodes that were given away, and the grower that took them.
        self.delegated: list[tuple[Records, Future[_Grower]]] = []
        self.max_branches = max(2, int(training.feature_info["n_categories"].max()))
        self.max_samples = int((stack["n_own"] + stack["n_missing"]).max())
        # The space past `free_start` may belong to another grower, so this one copies `data` before using it.
        self.sample_capacity = 0

        n_roots = len(stack)
        stack["node"] = np.arange(n_roots)
        nodes = np.zeros(n_roots, NODE)
        nodes["depth"] = depths
        alternatives = np.zeros(n_roots, ALTERNATIVE)
        alternatives["leaf_size_bound"] = np.inf
        used = np.zeros(1, BUFFER_COUNTS)
        used["nodes"] = used["stack"] = n_roots
        values = np.empty((n_roots, max(1, settings.n_classes)))
        structure = Structure(nodes, values, np.empty(0, RULE), np.empty((0, 2), np.int32))
        self.tree = TreeBuffers(structure, alternatives, stack, used)

    def run(self, pool: _ThreadPool | None) -> Self:
        scratch = new_scratch(self.max_samples, self.data.layout, self.settings.n_classes, self.max_branches)
        n_features = len(self.training.feature_info)
        sample_budget = max(1, CELLS_PER_KERNEL_CALL // n_features) if pool else _UNLIMITED_BUDGET
        while self.tree.used["stack"][0]:
            limits = self._reserve_space()
            grow_nodes(self.tree, self.data, self.training, self.settings, scratch, limits, sample_budget)
            if pool:
                self._delegate(pool)
        if pool:
            pool.idle_threads.release()
        return self

    def result(self) -> GrownTree:
        n_nodes, n_rules, n_categories, _, _ = self.tree.used[0].item()
        nodes, values, rules, categories = self.tree.structure
        structure = Structure(nodes[:n_nodes], values[:n_nodes], rules[:n_rules], categories[:n_categories])
        return GrownTree(structure, self.tree.alternatives[:n_nodes])

    def _reserve_space(self) -> Records:
        """Enlarge the buffers, and return the counts up to which one more split is sure to fit in them."""
        (nodes, values, rules, categories), alternatives, stack, used = self.tree
        n_nodes, n_rules, n_categories, n_pending, _ = used[0].item()
        # One split adds at most its children and an alternative, and its rule and surrogates.
        new_nodes = self.max_branches + 1
        new_rules = self.settings.max_surrogates + 1
        new_categories = new_rules * self.max_branches
        spare = min(self.max_samples, _SPARE_NODES)
        nodes, values, alternatives = (
            with_capacity(array, n_nodes, n_nodes + new_nodes + spare)
            for array in (nodes, values, alternatives)
        )
        rules = with_capacity(rules, n_rules, n_rules + new_rules + spare)
        categories = with_capacity(categories, n_categories, n_categories + new_categories + spare)
        stack = with_capacity(stack, n_pending, n_pending + new_nodes + _SPARE_STACK)
        self.tree = TreeBuffers(Structure(nodes, values, rules, categories), alternatives, stack, used)
        needed = sample_capacity_needed(stack[n_pending - 1])
        if needed > self.sample_capacity:
            self._enlarge_data(int(stack["free_start"][n_pending - 1]), 2 * needed)
        limits = (
            len(nodes) - new_nodes,
            len(rules) - new_rules,
            len(categories) - new_categories,
            len(stack) - new_nodes,
            self.sample_capacity,
        )
        return np.array([limits], BUFFER_COUNTS)

    def _enlarge_data(self, n_used: int, capacity: int) -> None:
        samples, columns, layout = self.data
        self.data = GrowingData(
            np.empty(capacity, samples.dtype), np.empty((len(columns), capacity), np.int64), layout
        )
        self.data.samples[:n_used] = samples[:n_used]
        self.data.columns[:, :n_used] = columns[:, :n_used]
        self.sample_capacity = capacity

    def _delegate(self, pool: _ThreadPool) -> None:
        """Give about half of the pending work to an idle thread, if there is one.

        The nodes come from the bottom of the stack, because no node above them writes to their slices.
        """
        pending = self.tree.stack[: self.tree.used["stack"][0]]
        if len(pending) < 2:
            return
        cumulative = (pending["n_own"] + pending["n_missing"]).cumsum()
        n_given = int(np.abs(cumulative[:-1] - cumulative[-1] / 2).argmin()) + 1
        smaller_part = min(cumulative[n_given - 1], cumulative[-1] - cumulative[n_given - 1])
        if smaller_part * len(self.training.feature_info) < MIN_DELEGATED_CELLS:
            return
        if not pool.idle_threads.acquire(blocking=False):
            return
        given = pending[:n_given].copy()
        roots = given["node"].copy()
        depths = self.tree.structure.nodes["depth"][roots]
        helper = _Grower(self.data, self.training, self.settings, given, depths)
        self.delegated.append((roots, pool.executor.submit(helper.run, pool)))
        self.tree.stack[: len(pending) - n_given] = pending[n_given:].copy()
        self.tree.used["stack"] -= n_given


def _merge(growers: list[_Grower]) -> GrownTree:
    """Concatenate the growers' trees.

    A delegated node gets the root that the other thread grew as its alternative, for every leaf size.
    """
    parts = [grower.result() for grower in growers]
    first_nodes = {}
    n_nodes = n_rules = n_categories = 0
    for grower, (structure, alternatives) in zip(growers, parts, strict=True):
        first_nodes[grower] = n_nodes
        alternatives["node"] += n_nodes
        structure.nodes["first_child"] += n_nodes
        structure.nodes["first_rule"] += n_rules
        structure.rules["first_category"] += n_categories
        n_nodes += len(structure.nodes)
        n_rules += len(structure.rules)
        n_categories += len(structure.categories)
    for grower, (_, alternatives) in zip(growers, parts, strict=True):
        for roots, future in grower.delegated:
            alternatives["leaf_size_bound"][roots] = -np.inf
            alternatives["node"][roots] = first_nodes[future.result()] + np.arange(len(roots))
    arrays = zip(*(part.structure for part in parts), strict=True)
    return GrownTree(
        Structure(*starmap(concatenate_records, arrays)),
        concatenate_records(*(part.alternatives for part in parts)),
    )
