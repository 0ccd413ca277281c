"""What the growing kernel works in. Python allocates it all, and enlarges it when the kernel asks."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.trees.data.sorted_columns import Slots, Words
from foldwise.domain.trees.data.training import SAMPLE
from foldwise.domain.trees.jit import kernel_step
from foldwise.domain.trees.splitting.impurity import SUMS, X_LOG_X
from foldwise.domain.trees.structure import Records, Structure

CART, ID3, C45 = range(3)

# A node that waits for its turn. Its samples are `n` from `start`, and `share` of each of the `n_shared` from
# `shared`, which a missing value sent down every branch. Nothing from `top` on is in use when its turn comes.
# It stands for the trees of `Settings.leaf_sizes[first_size:end_size]`.
TASK = np.dtype(
    [(name, "i8") for name in ("node", "start", "n", "shared", "n_shared", "top", "first_size", "end_size")]
    + [("share", "f8")]
)
# In a tree whose leaves must be larger than `sure_up_to`, a node gives way to its `alternative`.
FORK = np.dtype([("sure_up_to", "f8"), ("alternative", "i8")])
# A column's best split. `last_left` is a position in the column; `information` is weight times split entropy.
OFFER = np.dtype(
    [(name, "f8") for name in ("gain", "sure_up_to", "information")]
    + [(name, "i8") for name in ("last_left", "missing_left", "low_branch")]
)
BRANCH = np.dtype(
    [(name, "i8") for name in ("start", "n", "cursor")]
    + [(name, "f8") for name in ("weight", "count", "share")]
)
USED = np.dtype([(name, "i8") for name in ("nodes", "rules", "categories", "tasks", "samples")])


class Settings(NamedTuple):
    algorithm: int
    n_classes: int
    entropy: bool
    by_ratio: bool
    best_side: bool
    max_surrogates: int
    max_depth: int
    min_split: float
    min_gain: float
    leaf_sizes: Floats
    """Ascending. One tree is grown for each, and they share the nodes where they agree."""
    first_feature: int
    end_feature: int


class Arena(NamedTuple):
    """A node is the same slice of the samples and of each column's words."""

    samples: Records
    words: Words
    slots: Slots


class Sapling(NamedTuple):
    """A tree being grown."""

    structure: Structure
    forks: Records
    tasks: Records
    used: Records


class Division(NamedTuple):
    """Scratch space for sorting a node's samples into its branches."""

    branch_of: Codes
    moved_to: Codes
    branches: Records
    spare: Records


class Tallies(NamedTuple):
    node: Floats
    known: Floats
    missing: Floats
    zero: Floats
    left: Floats


class Bins(NamedTuple):
    """Scratch space for the categories of one column that are present in a node."""

    tallies: Floats
    merits: Floats
    order: Codes
    class_order: Codes
    sides: Codes
    """Each bin's branch in the best binary split so far."""


class Entries(NamedTuple):
    """Scratch space for the counted columns of a node. The first four are by entry."""

    branch_of: Codes
    amounts: Floats
    weights: Floats
    sizes: Floats
    present: NDArray[np.int64]
    """A bit for each entry."""
    words: Words
    ends: Codes
    """0, and then where each column's words end."""
    heir: Codes
    """The node, if any, for which they are already counted."""


class Scratch(NamedTuple):
    amounts: Floats
    weights: Floats
    sizes: Floats
    places: Floats
    """Each class's place in a tally. It is as long as an entry's bits of class can count."""
    x_log_x: Floats
    right_purities: Floats
    offers: Records
    tallies: Tallies
    bins: Bins
    entries: Entries
    division: Division
    spare_words: Words
    task: Records


def new_division(n_samples: int, max_branches: int) -> Division:
    branch_of, moved_to = np.empty((2, n_samples), np.int32)
    return Division(branch_of, moved_to, np.empty(max_branches + 1, BRANCH), np.empty(n_samples, SAMPLE))


def _new_entries(slots: Slots) -> Entries:
    n_entries = len(slots.keys) << slots.class_bits
    branch_of, words = np.empty(n_entries, np.int32), np.empty(n_entries, np.int64)
    amounts, weights, sizes = np.zeros((3, n_entries))
    present, ends = np.zeros(n_entries // 64 + 1, np.int64), np.zeros(slots.levels.shape[1] + 1, np.int32)
    return Entries(branch_of, amounts, weights, sizes, present, words, ends, np.full(1, -1, np.int32))


def new_scratch(n_samples: int, slots: Slots, n_classes: int, max_branches: int) -> Scratch:
    width, n_bins = SUMS + max(n_classes, 1), max_branches + 1
    amounts, weights, sizes, right_purities = np.empty((4, n_samples))
    return Scratch(
        amounts,
        weights,
        sizes,
        np.zeros(max(n_classes, 1 << slots.class_bits)),
        X_LOG_X,
        right_purities,
        np.empty(len(slots.places), OFFER),
        Tallies(*np.zeros((5, width))),
        Bins(np.empty((n_bins, width)), np.empty(n_bins + width), *np.empty((3, n_bins + width), np.int32)),
        _new_entries(slots),
        new_division(n_samples, max_branches),
        np.empty(n_samples + 1, np.int64),
        np.empty(1, TASK),
    )


def enlarged(array: Records, n_used: int, needed: int) -> Records:
    if needed <= len(array):
        return array
    larger = np.empty((2 * needed, *array.shape[1:]), array.dtype)
    # As bytes, since NumPy copies records a field at a time.
    larger[:n_used].view(np.uint8)[:] = array[:n_used].view(np.uint8)
    return larger


@kernel_step
def new_node(sapling: Sapling, parent: int, depth: int) -> int:
    """Add a leaf, which has its parent's answer until samples come to it."""
    index: int = sapling.used[0].nodes
    sapling.used[0].nodes += 1
    node, values = sapling.structure.nodes[index], sapling.structure.values
    node.n_children, node.depth = 0, depth
    node.n_samples = node.weight = node.impurity = 0.0
    sapling.forks[index].sure_up_to = np.inf
    for k in range(values.shape[1]):
        values[index, k] = values[parent, k]
    return index


@kernel_step
def new_rule(sapling: Sapling, node: Any, feature: int) -> Any:
    rule = sapling.structure.rules[sapling.used[0].rules]
    sapling.used[0].rules += 1
    node.n_rules += 1
    rule.feature, rule.threshold, rule.low_branch, rule.agreement = feature, np.nan, 0, 1.0
    rule.first_category, rule.n_categories, rule.other = sapling.used[0].categories, 0, -1
    return rule


@kernel_step
def list_category(sapling: Sapling, rule: Any, code: int, branch: int) -> None:
    pair = sapling.structure.categories[sapling.used[0].categories]
    pair[0], pair[1] = code, branch
    sapling.used[0].categories += 1
    rule.n_categories += 1
