"""A forest's Shapley values, by the kernel for single trees. A few trees at a time are put in its form."""

import numpy as np

from foldwise.domain.core.arrays import Codes, Flags, Floats
from foldwise.domain.forest.structure import (
    IN_SUBSET,
    IS_EQUAL,
    IS_MISSING,
    Forest,
    numbers_of_cells,
)
from foldwise.domain.trees.prediction.routing import FeatureMatrix
from foldwise.domain.trees.prediction.shapley import TreeSum, add_shapley_values
from foldwise.domain.trees.structure import NODE, RULE, Records, Structure

# The form of a single tree takes about ten times the memory, so only this many splits are in it at once.
_SPLITS_AT_ONCE = 20_000


def forest_shapley_values(
    forest: Forest, matrix: FeatureMatrix, outputs: Codes, n_classes: int, threads: int
) -> tuple[Floats, Floats]:
    """Return each row's base value, and its Shapley values of shape (rows, features)."""
    n_features = len(matrix.fills)
    base = np.zeros(len(outputs))
    values = np.zeros((len(outputs), n_features))
    rows = np.arange(len(outputs), dtype=np.int32)
    players = np.arange(n_features, dtype=np.int32)
    n_groups = min(1 + len(forest.splits) // _SPLITS_AT_ONCE, len(forest.roots))
    for roots in np.array_split(forest.roots, n_groups):
        structure = _as_structure(forest, roots, matrix.offsets >= 0, n_classes)
        trees = TreeSum(structure, np.arange(len(roots), dtype=np.int32), players)
        add_shapley_values(trees, matrix, rows, outputs, base, values, threads)
    return base / len(forest.roots), values / len(forest.roots)


def _as_structure(forest: Forest, roots: Codes, is_categorical: Flags, n_classes: int) -> Structure:
    """Lay the trees out level by level. A node's weight is its share of its parent's."""
    children = forest.splits["children"]
    levels = [roots]
    while len(parents := levels[-1][levels[-1] >= 0]):
        levels.append(children[parents].ravel())
    references = np.concatenate(levels)
    is_internal = references >= 0
    splits = forest.splits.take(references[is_internal])

    nodes = np.zeros(len(references), NODE)
    nodes["first_rule"][is_internal] = np.arange(len(splits))
    nodes["n_rules"] = is_internal
    nodes["first_child"] = len(roots) + 2 * nodes["first_rule"]
    nodes["n_children"] = 2 * is_internal
    nodes["missing"][is_internal] = splits["tests"] & IS_MISSING > 0
    nodes["depth"] = np.repeat(np.arange(len(levels)), [len(level) for level in levels])
    right_shares = splits["right_share"].astype(np.float64)
    nodes["weight"][len(roots) :] = np.column_stack([1 - right_shares, right_shares]).ravel()

    values = forest.values.take(~references, axis=0, mode="clip")
    if n_classes == 2:
        values = np.hstack([1 - values, values])
    return Structure(nodes, values, *_as_rules(splits, is_categorical[splits["feature"]]))


def _as_rules(splits: Records, is_categorical: Flags) -> tuple[Records, Codes]:
    """Return the rules, and their lists of the categories that go right."""
    operands = splits["operand"]
    rules = np.zeros(len(splits), RULE)
    rules["feature"] = splits["feature"]
    rules["threshold"] = np.where(is_categorical, operands, numbers_of_cells(operands))
    subsets = np.flatnonzero(splits["tests"] & IN_SUBSET)
    singles = np.flatnonzero(splits["tests"] & IS_EQUAL)
    bits = np.unpackbits(operands[subsets, None].view(np.uint8), axis=1, bitorder="little")
    subset_of_code, subset_codes = np.nonzero(bits)
    counts = np.concatenate([np.bincount(subset_of_code, minlength=len(subsets)), np.ones_like(singles)])
    listing = np.concatenate([subsets, singles])
    rules["threshold"][listing] = np.nan
    rules["n_categories"][listing] = counts
    rules["first_category"][listing] = counts.cumsum() - counts
    codes = np.concatenate([subset_codes, operands[singles]])
    return rules, np.column_stack([codes, np.ones_like(codes)]).astype(np.int32)
