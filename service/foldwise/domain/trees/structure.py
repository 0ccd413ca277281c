"""A tree as the kernels see it: flat arrays, with the root first and every parent before its children."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Flags, Floats

Records: TypeAlias = NDArray[Any]

NODE = np.dtype(
    [
        ("first_child", "<i4"),
        ("n_children", "<i4"),
        ("first_rule", "<i4"),
        ("n_rules", "<i4"),
        ("missing", "<i4"),
        ("parent", "<i4"),
        ("depth", "<i8"),
        ("n_samples", "<f8"),
        ("weight", "<f8"),
        ("impurity", "<f8"),
        ("gain", "<f8"),
    ]
)
RULE = np.dtype(
    [
        ("threshold", "<f8"),
        ("feature", "<i4"),
        ("low_branch", "<i4"),
        ("first_category", "<i4"),
        ("n_categories", "<i4"),
        ("other", "<i8"),
        ("agreement", "<f8"),
    ]
)


class Structure(NamedTuple):
    """The fields mean what those of `tree.Node` and `tree.Rule` do, with -1 or NaN for None."""

    nodes: Records
    values: Floats
    """(nodes, classes) probabilities, or (nodes, 1) means."""
    rules: Records
    categories: Codes
    """(code, branch) pairs, ascending by code within a rule."""


def joined(*parts: Records) -> Records:
    """A new array. NumPy would copy records a field at a time, at a tenth of this speed."""
    return np.concatenate([part.view(f"V{part.itemsize}") for part in parts]).view(parts[0].dtype)


def all_splits(structure: Structure) -> Flags:
    splits: Flags = structure.nodes["n_children"] > 0
    return splits


def falls(structure: Structure, costs: Floats) -> Floats:
    """Each node's cost less its children's."""
    return costs - np.bincount(structure.nodes["parent"][1:], costs[1:], len(costs))
