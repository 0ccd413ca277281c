"""The arrays in which the growing kernel works. Python allocates them, and enlarges them when they fill."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.trees.algorithms import GrowthTraits
from foldwise.domain.trees.data.root import HistogramLayout
from foldwise.domain.trees.data.sorted_columns import SortedColumn, SortedColumns
from foldwise.domain.trees.data.training import SAMPLE
from foldwise.domain.trees.jit import inlined
from foldwise.domain.trees.splitting.impurity import TARGET, X_LOG_X_TABLE
from foldwise.domain.trees.structure import Records, Structure

# These fields locate a node's samples in `GrowingData`.
SAMPLE_RANGE_FIELDS = [
    ("start", "i8"),  # The node's own samples are `n_own` from here.
    ("n_own", "i8"),
    ("missing_start", "i8"),  # The samples that the parent sent down every branch are `n_missing` from here.
    ("n_missing", "i8"),
    ("missing_share", "f8"),  # The node gets this fraction of each of those.
    ("free_start", "i8"),  # Nothing from here on is in use when the node is taken from the stack.
]
# This is a node on the stack, which waits to be split.
PENDING_NODE = np.dtype(
    [
        ("node", "i8"),
        *SAMPLE_RANGE_FIELDS,
        ("first_leaf_size", "i8"),  # The node belongs to the trees of this slice of the settings' leaf sizes.
        ("end_leaf_size", "i8"),
    ]
)
# In a tree whose `min_samples_leaf` is above `leaf_size_bound`, the alternative `node` replaces this one.
ALTERNATIVE = np.dtype([("leaf_size_bound", "f8"), ("node", "i8")])
# This is the best split of one feature.
SPLIT_INFO = np.dtype(
    [
        ("gain", "f8"),
        ("leaf_size_bound", "f8"),  # The split is still the best for any `min_samples_leaf` up to this.
        ("split_information", "f8"),  # This is the denominator of the gain ratio, times the node's weight.
        ("last_left", "i8"),  # This indexes the last entry of the sorted column that goes left.
        ("missing_left", "i8"),
        ("low_branch", "i8"),  # A surrogate may send its low values to the right.
    ]
)
# This describes the samples that take one branch of a split.
BRANCH = np.dtype(
    [
        ("start", "i8"),
        ("n_samples", "i8"),
        ("cursor", "i8"),  # Partitioning writes the branch's next sample here.
        ("weight", "f8"),
        ("count", "f8"),
        ("share", "f8"),  # This is the branch's fraction of the weight whose value is known.
    ]
)
# This counts the elements of each buffer: those in use, or the most that may be.
BUFFER_COUNTS = np.dtype([(name, "i8") for name in ("nodes", "rules", "categories", "stack", "samples")])

BITSET_BLOCK_SHIFT = 6
BITSET_BLOCK_BITS = 1 << BITSET_BLOCK_SHIFT


class GrowthSettings(NamedTuple):
    traits: GrowthTraits
    n_classes: int
    """This is 0 for regression."""
    uses_entropy: bool
    uses_gain_ratio: bool
    tries_missing_on_each_side: bool
    max_surrogates: int
    max_depth: int
    min_samples_split: float
    min_gain: float
    leaf_sizes: Floats
    """The values of `min_samples_leaf`, ascending. Their trees share every node in which they agree."""
    first_feature: int
    """Only the features from this one up to `end_feature` are searched."""
    end_feature: int


class GrowingData(NamedTuple):
    """The samples and sorted columns, which growing reorders so that a node is the same slice of each."""

    samples: Records
    columns: SortedColumns
    layout: HistogramLayout


class TreeBuffers(NamedTuple):
    """A tree that is being grown."""

    structure: Structure
    alternatives: Records
    """One ALTERNATIVE for each node."""
    stack: Records
    used: Records
    """One BUFFER_COUNTS record, in an array so that a kernel can change it."""


class PartitionBuffers(NamedTuple):
    """Scratch space for partitioning a node's samples among its branches."""

    branch_of: Codes
    """The branch of each sample. One past the last branch means that the tested value is missing."""
    new_positions: Codes
    branches: Records
    spare_samples: Records


class SumBuffers(NamedTuple):
    """The sums (see `splitting.impurity`) of several sets of a node's samples."""

    node: Floats
    known: Floats
    missing: Floats
    empty: Floats
    """These stay zero."""
    left: Floats


class CategoryBuffers(NamedTuple):
    """Scratch space for one categorical column, indexed by the categories that are present in the node."""

    sums: Floats
    sort_keys: Floats
    order: Codes
    class_order: Codes
    sides: Codes
    """Each category's branch in the best binary split so far."""


class Histogram(NamedTuple):
    """The histograms of all the binned columns of one node. The first four arrays are indexed by bucket."""

    branch_of: Codes
    targets: Floats
    weights: Floats
    sizes: Floats
    occupied: NDArray[np.int64]
    """A bitset of the buckets that may hold samples."""
    entries: SortedColumn
    """One sorted column after another, with an entry for each bucket that is not empty."""
    column_starts: Codes
    """Where each of those columns starts, followed by the total number of entries."""
    prepared_node: Codes
    """Its one element is the node whose histograms were already obtained by subtraction, or -1."""


class ScratchBuffers(NamedTuple):
    """All the temporary arrays of one thread. The first three are those of `impurity.NodeStats`."""

    targets: Floats
    weights: Floats
    sizes: Floats
    class_indices: Floats
    """Each class's index in the node's sums. It covers every class that a bucket's bits can name."""
    x_log_x_table: Floats
    right_proxies: Floats
    split_infos: Records
    sums: SumBuffers
    categories: CategoryBuffers
    histogram: Histogram
    partition: PartitionBuffers
    spare_entries: SortedColumn
    current: Records
    """Its one element is the PENDING_NODE that is being split."""


def new_partition_buffers(n_samples: int, max_branches: int) -> PartitionBuffers:
    return PartitionBuffers(
        branch_of=np.empty(n_samples, np.int32),
        new_positions=np.empty(n_samples, np.int32),
        branches=np.empty(max_branches + 1, BRANCH),
        spare_samples=np.empty(n_samples, SAMPLE),
    )


def _new_histogram(layout: HistogramLayout) -> Histogram:
    n_buckets = len(layout.bin_entries) * 2**layout.class_bits
    targets, weights, sizes = np.zeros((3, n_buckets))
    return Histogram(
        branch_of=np.empty(n_buckets, np.int32),
        targets=targets,
        weights=weights,
        sizes=sizes,
        occupied=np.zeros(n_buckets // BITSET_BLOCK_BITS + 1, np.int64),
        entries=np.empty(n_buckets, np.int64),
        column_starts=np.zeros(layout.bin_of_cell.shape[1] + 1, np.int32),
        prepared_node=np.full(1, -1, np.int32),
    )


def new_scratch(n_samples: int, layout: HistogramLayout, n_classes: int, max_branches: int) -> ScratchBuffers:
    n_sums = TARGET + max(n_classes, 1)
    # The missing cells may be one more category.
    n_categories = max_branches + 1
    # The sort keys are used for classes as well as for categories.
    n_keys = n_categories + n_sums
    targets, weights, sizes, right_proxies = np.empty((4, n_samples))
    return ScratchBuffers(
        targets=targets,
        weights=weights,
        sizes=sizes,
        class_indices=np.zeros(max(n_classes, 2**layout.class_bits)),
        x_log_x_table=X_LOG_X_TABLE,
        right_proxies=right_proxies,
        split_infos=np.empty(len(layout.column_index), SPLIT_INFO),
        sums=SumBuffers(*np.zeros((5, n_sums))),
        categories=CategoryBuffers(
            np.empty((n_categories, n_sums)), np.empty(n_keys), *np.empty((3, n_keys), np.int32)
        ),
        histogram=_new_histogram(layout),
        partition=new_partition_buffers(n_samples, max_branches),
        spare_entries=np.empty(n_samples + 1, np.int64),
        current=np.empty(1, PENDING_NODE),
    )


def with_capacity(array: Records, n_used: int, needed: int) -> Records:
    """Return the array if it has `needed` elements, or else a larger one with the same first `n_used`."""
    if needed <= len(array):
        return array
    larger = np.empty((2 * needed, *array.shape[1:]), array.dtype)
    # The copy is of bytes, since NumPy copies records field by field.
    larger[:n_used].view(np.uint8)[:] = array[:n_used].view(np.uint8)
    return larger


@inlined
def add_node(tree: TreeBuffers, parent: int, depth: int) -> int:
    """Add a leaf and return its index. It keeps its parent's value if no sample ever reaches it."""
    index: int = tree.used[0].nodes
    tree.used[0].nodes += 1
    node = tree.structure.nodes[index]
    node.n_children = 0
    node.depth = depth
    node.n_samples = node.weight = node.impurity = 0.0
    tree.alternatives[index].leaf_size_bound = np.inf
    values = tree.structure.values
    for k in range(values.shape[1]):
        values[index, k] = values[parent, k]
    return index


@inlined
def add_rule(tree: TreeBuffers, node: Any, feature: int) -> Any:
    """Add a rule with no threshold and no categories to the node, and return its record."""
    rule = tree.structure.rules[tree.used[0].rules]
    tree.used[0].rules += 1
    node.n_rules += 1
    rule.feature = feature
    rule.threshold = np.nan
    rule.low_branch = 0
    rule.agreement = 1.0
    rule.first_category = tree.used[0].categories
    rule.n_categories = 0
    rule.other = -1
    return rule


@inlined
def add_category(tree: TreeBuffers, rule: Any, code: int, branch: int) -> None:
    """List a category in the newest rule. Codes must be added in ascending order."""
    pair = tree.structure.categories[tree.used[0].categories]
    pair[0] = code
    pair[1] = branch
    tree.used[0].categories += 1
    rule.n_categories += 1
