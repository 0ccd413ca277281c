"""A tree as flat arrays, with the root first and every parent before its children.

Stored trees hold these arrays as they are, so their names and their record fields are a released format.
"""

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
    """The record fields mean what those of `tree.Node` and `tree.Rule` do, with -1 or NaN for None."""

    nodes: Records
    values: Floats
    """Class probabilities of shape (nodes, classes), or means of shape (nodes, 1)."""
    rules: Records
    categories: Codes
    """The (code, branch) pairs of all categorical rules, ascending by code within each rule."""


def concatenate_records(*parts: Records) -> Records:
    """Concatenate as raw bytes. NumPy would copy records field by field, at a tenth of this speed."""
    return np.concatenate([part.view(f"V{part.itemsize}") for part in parts]).view(parts[0].dtype)


def internal_nodes(structure: Structure) -> Flags:
    """Flag the nodes that have children."""
    is_internal: Flags = structure.nodes["n_children"] > 0
    return is_internal


def cost_decreases(structure: Structure, costs: Floats) -> Floats:
    """Return each node's cost minus the summed costs of its children."""
    return costs - np.bincount(structure.nodes["parent"][1:], costs[1:], len(costs))
