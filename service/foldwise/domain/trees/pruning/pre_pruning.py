"""Grow once for many candidates. Size limits only cut a tree short, so each is a cut of a shared tree."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Flags, Floats
from foldwise.domain.trees.data.bins import NO_LEVELS
from foldwise.domain.trees.data.sorted_columns import lay_out
from foldwise.domain.trees.data.training import Training
from foldwise.domain.trees.growing.buffers import C45, CART, ID3, Arena, Settings
from foldwise.domain.trees.growing.grower import grow
from foldwise.domain.trees.params import TreeParams
from foldwise.domain.trees.pruning.bottom_up import collapse
from foldwise.domain.trees.pruning.subtrees import extract
from foldwise.domain.trees.splitting.impurity import SIZE_SLACK
from foldwise.domain.trees.splitting.node_stats import TIE
from foldwise.domain.trees.splitting.surrogates import MAX_SURROGATES
from foldwise.domain.trees.structure import Records, Structure, all_splits, joined

_UNLIMITED = 2**31
# Of the average counted column. Regression has more sums to keep, and no node inherits them.
_MOST_ENTRIES = 1024
_MOST_REGRESSION_LEVELS = 64


class Cuts(NamedTuple):
    structure: Structure
    members: list[int]
    """Positions among the candidates."""
    splits: Flags
    """(members, nodes)."""
    by_leaf: Records | None = None
    """The training samples in the order of their leaves, from left to right, if growing left them so."""


def grow_cuts(training: Training, candidates: Sequence[TreeParams], threads: int) -> Iterator[Cuts]:
    """Each candidate's tree before pruning. The candidates must be of one sharing group."""
    settings, limits = loosest_settings(training, candidates)
    levels = training.levels if _pays_to_count(training, settings) else NO_LEVELS
    arena = Arena(
        joined(training.samples),
        *lay_out(training.source, training.samples, levels, settings.n_classes, threads),
    )
    grown, forks = grow(arena, training.source, settings, threads)
    # Divided samples and forks move the growing to copies.
    by_leaf = arena.samples if settings.algorithm == CART and len(settings.leaf_sizes) == 1 else None
    del arena
    is_c45, grown_splits = settings.algorithm == C45, all_splits(grown)
    for leaf_size in settings.leaf_sizes:
        structure = extract(grown, grown_splits, forks, leaf_size)
        members = np.flatnonzero(limits[:, 0] == leaf_size).tolist()
        _, min_split, max_depth, min_gain = limits[members].T[:, :, None]
        nodes = structure.nodes
        splits = np.where(all_splits(structure), nodes["depth"], np.inf) < max_depth
        splits &= nodes["weight" if is_c45 else "n_samples"] + SIZE_SLACK >= min_split
        if min_gain.any():
            splits &= nodes["gain"] >= min_gain
        for position, member in enumerate(members):
            if max_leaves := candidates[member].max_leaf_nodes:
                splits[position] = _best_first(structure, splits[position], max_leaves)
            if is_c45:
                splits[position] = collapse(structure, splits[position])
        yield Cuts(structure, members, splits, by_leaf)


def _pays_to_count(training: Training, settings: Settings) -> bool:
    """Counting gains in the nodes with many more samples than a column has entries, and loses in the rest."""
    if settings.max_surrogates or not len(training.levels.features):
        return False
    n_levels = int(training.levels.firsts[-1]) / len(training.levels.features)
    if not settings.n_classes:
        return n_levels <= min(_MOST_REGRESSION_LEVELS, len(training.samples) / 4)
    return n_levels * settings.n_classes <= min(_MOST_ENTRIES, len(training.samples) / 4)


def loosest_settings(training: Training, candidates: Sequence[TreeParams]) -> tuple[Settings, Floats]:
    """What grows every candidate's nodes; and each one's limits on leaf, split, depth and gain."""
    first = candidates[0]
    weight, n_rows = training.samples["weight"].sum(), training.samples["count"].sum()
    limits = np.array(
        [
            (
                params.min_samples_leaf,
                params.min_samples_split,
                min(params.max_depth or _UNLIMITED, (params.max_leaf_nodes or _UNLIMITED) - 1),
                params.min_impurity_decrease,
            )
            for params in candidates
        ]
    )
    sizes = limits[:, :2]
    np.copyto(sizes, sizes * weight if first.algorithm == "c45" else np.ceil(sizes * n_rows), where=sizes < 1)
    limits[:, 3] *= weight * (1 - TIE)
    leaf_sizes, min_splits, max_depths, min_gains = limits.T
    settings = Settings(
        algorithm={"cart": CART, "id3": ID3, "c45": C45}[first.algorithm],
        n_classes=len(training.task.target.classes),
        entropy=first.criterion in ("entropy", "gain_ratio"),
        by_ratio=first.criterion == "gain_ratio",
        best_side=first.missing == "best_side",
        max_surrogates=MAX_SURROGATES if first.missing == "surrogate" else 0,
        max_depth=int(max_depths.max()),
        min_split=float(min_splits.min()),
        min_gain=float(min_gains.min()),
        leaf_sizes=np.unique(leaf_sizes),
        first_feature=0,
        end_feature=len(training.task.features),
    )
    return settings, limits


def _best_first(structure: Structure, splits: Flags, max_leaves: int) -> Flags:
    """Make the split that gains most until the leaves run out, passing over any with too many branches."""
    nodes = structure.nodes
    # Rounded, so that gains which differ by rounding alone tie and the earlier node wins.
    ranks = -np.round(nodes["gain"] / (nodes["weight"][0] * nodes["impurity"][0] or 1.0), 13)
    first_child, n_children = nodes["first_child"], nodes["n_children"]
    kept, n_leaves = np.zeros_like(splits), 1
    waiting = [(0.0, 0)] if splits[0] else []
    while waiting and n_leaves < max_leaves:
        _, node = heapq.heappop(waiting)
        if n_leaves + n_children[node] - 1 <= max_leaves:
            kept[node] = True
            n_leaves += n_children[node] - 1
            for child in range(first_child[node], first_child[node] + n_children[node]):
                if splits[child]:
                    heapq.heappush(waiting, (ranks[child], child))
    return kept
