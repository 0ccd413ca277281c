"""A forest as flat arrays. Stored models hold them as they are, so the record's fields are a stored format.

Only splits have records. A reference to a node is the index of its split or, for a leaf, `~i`, where `i` is
the leaf's row of the values. That makes every reference to a leaf negative.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.trees.data.presort import sortable_integer
from foldwise.domain.trees.jit import inlined
from foldwise.domain.trees.structure import Records

SPLIT = np.dtype(
    [
        ("operand", "<i8"),  # This is a cell, or for IN_SUBSET a bit for each category's code.
        ("children", "<i4", (2,)),
        ("feature", "<u2"),
        ("tests", "<u2"),
        ("right_share", "<f4"),  # Shapley values need the share of the training weight that went right.
    ]
)
MAX_FEATURES = 2**16

# These are the bits of `tests`. A row goes right if one of the split's tests holds for its cell.
IS_GREATER = 1
IS_EQUAL = 2
IN_SUBSET = 4
IS_MISSING = 8

# A cell is an integer: a category's code, or `number_cell` of a number. The missing cell is below all others,
# and its six low bits select the last bit of a subset, which is never set. Only IS_MISSING holds for it.
MAX_SUBSET_CATEGORIES = 63
MISSING_CELL = -(2**63) + MAX_SUBSET_CATEGORIES


class Forest(NamedTuple):
    roots: Codes
    """A reference to each tree's root."""
    splits: Records
    """The trees stand end to end, and every split comes before its children."""
    values: Floats
    """What leaves predict, in `count_outputs` columns. All the pure leaves of a class share one row."""
    importances: Floats
    """Each feature's share of the decrease in impurity, as the mean over the trees."""


def count_outputs(n_classes: int) -> int:
    """A leaf holds a mean, the probability of the second of two classes, or that of each of more classes."""
    return n_classes if n_classes > 2 else 1


@inlined
def number_cell(number: float) -> int:
    """Return an integer that compares as the number does."""
    return sortable_integer(int(np.float64(number).view(np.int64)))


def numbers_of_cells(cells: NDArray[np.int64]) -> Floats:
    """Invert `number_cell`."""
    numbers: Floats = np.copysign(np.abs(cells).view(np.float64), cells)
    return numbers


@inlined
def goes_right(tests: int, operand: int, cell: int) -> bool:
    """Work out every test, since that is faster than a jump that the processor cannot predict."""
    holding = IS_GREATER * (cell > operand)
    holding |= IS_EQUAL * (cell == operand)
    holding |= IN_SUBSET * has_bit(operand, cell & MAX_SUBSET_CATEGORIES)
    holding |= IS_MISSING * (cell == MISSING_CELL)
    return holding & tests != 0


@inlined
def has_bit(bits: int, index: int) -> int:
    return (bits >> index) & 1


def validate_forest(forest: Forest, n_features: int, n_classes: int) -> None:
    """Raise `ValueError` unless the kernels, which check no bounds, can follow every reference."""
    roots, splits, values, importances = forest
    if [array.dtype for array in forest] != [np.dtype(one) for one in (np.int32, SPLIT, float, float)]:
        raise ValueError("its arrays are not of the exported types")
    shapes = (roots.ndim, splits.ndim, values.shape[1:], importances.shape)
    if shapes != (1, 1, (count_outputs(n_classes),), (n_features,)) or not len(roots):
        raise ValueError("its arrays are not of the exported shapes")
    children = splits["children"]
    references = np.concatenate([roots, children.ravel()])
    if references.min() < -len(values) or references.max() >= len(splits):
        raise ValueError("a split or a leaf that it refers to does not exist")
    is_after_parent = (children < 0) | (children > np.arange(len(splits))[:, None])
    n_parents = np.bincount(references[references >= 0], minlength=len(splits))
    if not is_after_parent.all() or (n_parents != 1).any():
        raise ValueError("its splits do not form trees")
    if (splits["feature"] >= n_features).any():
        raise ValueError("a split tests a feature that does not exist")
    if not _are_shares(splits["right_share"]) or not _are_shares(importances):
        raise ValueError("a share is not between 0 and 1")
    if not np.isfinite(values).all():
        raise ValueError("a leaf's value is not finite")
    if (n_classes and not _are_shares(values)) or (n_classes > 2 and not np.allclose(values.sum(axis=1), 1)):
        raise ValueError("a leaf's values are not probabilities")


def _are_shares(numbers: Floats) -> bool:
    return bool(((numbers >= 0) & (numbers <= 1)).all())
