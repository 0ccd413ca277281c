"""The settings that the kernels read, and the arrays that they work in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.forest.structure import SPLIT, count_outputs
from foldwise.domain.forest.training import RankedSamples
from foldwise.domain.trees.data.sorted_columns import SortedColumn
from foldwise.domain.trees.growing.buffers import CategoryBuffers
from foldwise.domain.trees.splitting.impurity import TARGET, X_LOG_X_TABLE
from foldwise.domain.trees.structure import Records

# A larger histogram would not stay in the CPU's cache.
MAX_BUCKETS = 2**14
MAX_RADIX_BITS = 11

DRAWN_SAMPLE = np.dtype([("y", "f8"), ("weight", "f8"), ("index", "u8")])
PENDING_NODE = np.dtype(
    [
        ("start", "i8"),
        ("end", "i8"),
        ("depth", "i8"),
        ("parent", "i8"),
        ("parent_split", "i8"),
        ("parent_weight", "f8"),
        ("side", "i8"),
        ("seed", "u8"),
        ("constant_features", "i8"),  # One bit for each of the first features that is known to be constant.
    ]
)
GROWN_NODE = np.dtype([("parent", "i4"), ("depth", "i4"), ("size", "i4")])
# The best split of a node so far, in terms of keys.
BEST_SPLIT = np.dtype(
    [
        ("gain", "f8"),
        ("feature", "i8"),
        ("last_left_key", "i8"),  # This is set for a threshold alone.
        ("first_right_key", "i8"),  # The keys from this to `last_right_key` go right, except for subsets.
        ("last_right_key", "i8"),
        ("left_subset", "i8"),
        ("right_subset", "i8"),
        ("has_missing", "i8"),
    ]
)


class ForestSettings(NamedTuple):
    """As in scikit-learn, the size of a node is its number of distinct rows."""

    n_classes: int
    max_depth: int
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_impurity_decrease: float = 0.0
    max_features: int = 1
    uses_entropy: bool = False
    n_draws: int = 0
    """The rows that each tree draws with replacement, or 0 for all rows as they are."""
    balances_each_tree: bool = False
    seed: int = 0


class Batch(NamedTuple):
    """Some consecutive trees. A reference to a leaf is `~i`, where `i` indexes `nodes` and `values`."""

    roots: Codes
    splits: Records
    nodes: Records
    values: Floats
    """Internal nodes have values too, for the candidates of a grid that stop there."""
    gains: Floats
    """The total gain of each tree's splits on each feature."""
    reached: Codes
    """For each tree and row, a reference to the row's leaf if the tree drew it, or else to the root.

    The samples come first, and then any other rows that are to be predicted.
    """


class Scratch(NamedTuple):
    """One thread's working space."""

    samples: Records
    """Two arrays of a tree's samples. A node reads one, and writes its children's samples to the other."""
    pending: Records
    best: Records
    draw_counts: Codes
    feature_order: Codes
    swaps: Codes
    targets: Floats
    """This and the next two are those of `NodeStats`. Histogram buckets follow the samples."""
    weights: Floats
    sizes: Floats
    unsorted: SortedColumn
    column: SortedColumn
    digit_counts: NDArray[np.uint32]
    class_indices: Codes
    node_sums: Floats
    left_sums: Floats
    missing_sums: Floats
    empty_sums: Floats
    right_proxies: Floats
    categories: CategoryBuffers
    x_log_x_table: Floats


def new_batch(ranked: RankedSamples, settings: ForestSettings, n_trees: int, n_rows: int) -> Batch:
    n_samples, n_features = ranked.keys.shape
    max_leaves = n_trees * min(n_samples, 2 ** min(settings.max_depth, 32))
    return Batch(
        roots=np.empty(n_trees, np.int32),
        splits=np.empty(max_leaves, SPLIT),
        nodes=np.empty(2 * max_leaves, GROWN_NODE),
        values=np.empty((2 * max_leaves, count_outputs(settings.n_classes))),
        gains=np.empty((n_trees, n_features)),
        reached=np.empty((n_trees, n_rows), np.int32),
    )


def new_scratch(ranked: RankedSamples, settings: ForestSettings) -> Scratch:
    n_samples, n_features = ranked.keys.shape
    n_positions = n_samples + min(MAX_BUCKETS, 4 * n_samples)
    n_sums = TARGET + max(settings.n_classes, 1)
    n_categories = int((ranked.features["missing_key"] * ranked.features["is_categorical"]).max()) + 1
    return Scratch(
        samples=np.empty((2, n_samples + 1), DRAWN_SAMPLE),
        pending=np.empty(n_samples + 1, PENDING_NODE),
        best=np.empty(1, BEST_SPLIT),
        draw_counts=np.empty(n_samples, np.int32),
        feature_order=np.arange(n_features, dtype=np.int32),
        swaps=np.empty(n_features, np.int32),
        targets=np.empty(n_positions),
        weights=np.empty(n_positions),
        sizes=np.ones(n_positions),
        unsorted=np.empty(n_samples + 1, np.int64),
        column=np.empty(n_samples + 1, np.int64),
        digit_counts=np.empty(2**MAX_RADIX_BITS, np.uint32),
        class_indices=np.empty(n_sums, np.int32),
        node_sums=np.zeros(n_sums),
        left_sums=np.zeros(n_sums),
        missing_sums=np.zeros(n_sums),
        empty_sums=np.zeros(n_sums),
        right_proxies=np.empty(n_samples + 1),
        categories=CategoryBuffers(
            sums=np.empty((n_categories, n_sums)),
            sort_keys=np.empty(max(n_categories, n_sums)),
            order=np.empty(n_categories, np.int32),
            class_order=np.empty(n_sums, np.int32),
            sides=np.empty(n_categories, np.int32),
        ),
        x_log_x_table=X_LOG_X_TABLE,
    )
