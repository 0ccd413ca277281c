"""Grow one tree for many candidates, and apply each candidate's size limits to it afterwards.

A limit on depth, node size, gain or the number of leaves only stops growth early, and changes no split above
that point. So the tree grown under the loosest limits contains every candidate's tree as a subtree.
"""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Flags, Floats
from foldwise.domain.trees.base_params import BaseTreeParams
from foldwise.domain.trees.data.bins import NO_BINNED_COLUMNS
from foldwise.domain.trees.data.root import build_root_columns
from foldwise.domain.trees.data.training import TrainingSet
from foldwise.domain.trees.growing.buffers import GrowingData, GrowthSettings
from foldwise.domain.trees.growing.grower import grow
from foldwise.domain.trees.pruning.bottom_up import collapse
from foldwise.domain.trees.pruning.subtrees import extract_subtree
from foldwise.domain.trees.splitting.impurity import SIZE_TOLERANCE
from foldwise.domain.trees.splitting.node_stats import RELATIVE_TOLERANCE
from foldwise.domain.trees.splitting.surrogates import MAX_SURROGATES
from foldwise.domain.trees.structure import Records, Structure, concatenate_records, internal_nodes

# Candidates that differ only in these parameters can share a grown tree.
PRE_PRUNING_PARAMETERS = ("max_depth", "min_samples_split", "min_impurity_decrease", "max_leaf_nodes")

_UNLIMITED = 2**31
# Histograms are used only if the average binned column has at most this many buckets. The limit is lower for
# regression, which keeps more sums in each bucket and cannot use histogram subtraction.
_MAX_CLASSIFICATION_BUCKETS = 1024
_MAX_REGRESSION_BUCKETS = 64
_MIN_SAMPLES_PER_BUCKET = 4


class SubtreeSet(NamedTuple):
    """The trees of some candidates, as subtrees of one structure."""

    structure: Structure
    members: list[int]
    """The indices of those candidates."""
    splits: Flags
    """Whether each node is split in each member's tree, in shape (members, nodes)."""
    samples_by_leaf: Records | None = None
    """The training samples ordered by leaf from left to right, if growing left them in that order."""


class SizeLimits(NamedTuple):
    """Each candidate's limits, with shares of the training set converted to the units that nodes have."""

    min_samples_leaf: Floats
    min_samples_split: Floats
    max_depth: Floats
    min_gain: Floats


def grow_subtrees(
    training: TrainingSet, candidates: Sequence[BaseTreeParams], threads: int
) -> Iterator[SubtreeSet]:
    """Yield the unpruned trees of one sharing group, in one set for each value of `min_samples_leaf`."""
    traits = candidates[0].traits
    limits = size_limits(training, candidates)
    settings = growth_settings(training, candidates[0], limits)
    bins = training.bins if _histograms_are_faster(training, settings) else NO_BINNED_COLUMNS
    data = GrowingData(
        concatenate_records(training.samples),
        *build_root_columns(training.arrays, training.samples, bins, settings.n_classes, threads),
    )
    grown, alternatives = grow(data, training.arrays, settings, threads)
    # Fractional samples and alternative nodes are grown on copies, which leaves the originals out of order.
    grew_in_place = not traits.growth.fractional_missing and len(settings.leaf_sizes) == 1
    samples_by_leaf = data.samples if grew_in_place else None
    # The sorted columns are large, and this generator would keep them alive.
    del data

    grown_splits = internal_nodes(grown)
    for min_samples_leaf in settings.leaf_sizes:
        structure = extract_subtree(grown, grown_splits, alternatives, min_samples_leaf)
        members = np.flatnonzero(limits.min_samples_leaf == min_samples_leaf)
        nodes = structure.nodes
        sizes = nodes["weight" if traits.growth.sizes_are_weights else "n_samples"]
        splits = np.where(internal_nodes(structure), nodes["depth"], np.inf) < limits.max_depth[members, None]
        splits &= sizes + SIZE_TOLERANCE >= limits.min_samples_split[members, None]
        if limits.min_gain[members].any():
            splits &= nodes["gain"] >= limits.min_gain[members, None]
        for index, member in enumerate(members.tolist()):
            if max_leaves := candidates[member].max_leaf_nodes:
                splits[index] = _best_first(structure, splits[index], max_leaves)
            if traits.collapses:
                splits[index] = collapse(structure, splits[index])
        yield SubtreeSet(structure, members.tolist(), splits, samples_by_leaf)


def _histograms_are_faster(training: TrainingSet, settings: GrowthSettings) -> bool:
    """A histogram saves time in nodes with many more samples than buckets, and costs time in the others."""
    if settings.max_surrogates or not len(training.bins.features):
        return False
    bins_per_column = int(training.bins.first_bins[-1]) / len(training.bins.features)
    n_buckets = bins_per_column * max(settings.n_classes, 1)
    max_buckets = _MAX_CLASSIFICATION_BUCKETS if settings.n_classes else _MAX_REGRESSION_BUCKETS
    return n_buckets <= min(max_buckets, len(training.samples) / _MIN_SAMPLES_PER_BUCKET)


def size_limits(training: TrainingSet, candidates: Sequence[BaseTreeParams]) -> SizeLimits:
    total_weight = training.samples["weight"].sum()
    sizes = np.array([(one.min_samples_leaf, one.min_samples_split) for one in candidates], np.float64)
    if candidates[0].traits.growth.sizes_are_weights:
        sizes_as_shares = sizes * total_weight
    else:
        sizes_as_shares = np.ceil(sizes * training.samples["count"].sum())
    min_samples_leaf, min_samples_split = np.where(sizes < 1, sizes_as_shares, sizes).T
    # A tree of n leaves is at most n - 1 levels deep.
    depths = [min(one.max_depth or _UNLIMITED, (one.max_leaf_nodes or _UNLIMITED) - 1) for one in candidates]
    decreases = np.array([one.min_impurity_decrease for one in candidates])
    min_gain = decreases * (total_weight * (1 - RELATIVE_TOLERANCE))
    return SizeLimits(min_samples_leaf, min_samples_split, np.array(depths, np.float64), min_gain)


def growth_settings(training: TrainingSet, params: BaseTreeParams, limits: SizeLimits) -> GrowthSettings:
    """Return the settings that grow every node which any of the limits allows."""
    return GrowthSettings(
        traits=params.traits.growth,
        n_classes=len(training.task.target.classes),
        uses_entropy=params.criterion in ("entropy", "gain_ratio"),
        uses_gain_ratio=params.criterion == "gain_ratio",
        tries_missing_on_each_side=params.missing == "best_side",
        max_surrogates=MAX_SURROGATES if params.missing == "surrogate" else 0,
        max_depth=int(limits.max_depth.max()),
        min_samples_split=float(limits.min_samples_split.min()),
        min_gain=float(limits.min_gain.min()),
        leaf_sizes=np.unique(limits.min_samples_leaf),
        first_feature=0,
        end_feature=len(training.task.features),
    )


def _best_first(structure: Structure, splits: Flags, max_leaves: int) -> Flags:
    """Keep the splits that best-first growth would make. One with too many branches to fit is skipped."""
    nodes = structure.nodes
    # Rounding makes gains that differ by rounding error alone tie, so that the earlier node wins.
    priorities = -np.round(nodes["gain"] / (nodes["weight"][0] * nodes["impurity"][0] or 1.0), 13)
    first_child = nodes["first_child"]
    n_children = nodes["n_children"]
    kept = np.zeros_like(splits)
    n_leaves = 1
    heap = [(0.0, 0)] if splits[0] else []
    while heap and n_leaves < max_leaves:
        _, node = heapq.heappop(heap)
        if n_leaves + n_children[node] - 1 <= max_leaves:
            kept[node] = True
            n_leaves += n_children[node] - 1
            for child in range(first_child[node], first_child[node] + n_children[node]):
                if splits[child]:
                    heapq.heappush(heap, (priorities[child], child))
    return kept
