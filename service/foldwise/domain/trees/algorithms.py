"""Everything in which ID3, C4.5 and CART differ. The rest of the engine reads these traits, not the names.

ID3 is from Quinlan, "Induction of Decision Trees" (1986). C4.5 is release 8 of the program in Quinlan, "C4.5:
Programs for Machine Learning" (1993). CART is from Breiman and others, "Classification and Regression Trees"
(1984).
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

TreeAlgorithm: TypeAlias = Literal["cart", "id3", "c45"]
Criterion: TypeAlias = Literal["gini", "entropy", "gain_ratio", "squared_error"]


class GrowthTraits(NamedTuple):
    """The traits that decide how a tree grows, in a form that the kernels can read."""

    multiway: bool = False
    """A categorical column gets one branch for each category. This needs `fractional_missing`."""
    fractional_missing: bool = False
    """A row that lacks the tested value goes down every branch, in proportion to the branch's weight."""
    splits_without_gain: bool = False
    """A split that gains nothing is made, because the splits below it may gain, as for exclusive or."""
    every_branch_needs_min_size: bool = False
    """Every branch of a multiway split must reach `min_samples_leaf`. Otherwise two branches must."""
    sizes_are_weights: bool = False
    """Size limits measure weight rather than rows, so one unit of weight has to mean one row."""
    fixed_tolerance: bool = False
    """Gains tie within a fixed number of bits, rather than within a share of the node's impurity."""
    min_size_grows_with_node: bool = False
    """Each side of a threshold needs a tenth of the node's average class weight, up to 25."""
    mdl_penalty: bool = False
    """A threshold's gain is reduced by the bits needed to name it among the candidates (Quinlan, 1996)."""
    thresholds_are_values: bool = False
    """A threshold moves from the midpoint down to the nearest value in the training set."""
    needs_average_gain: bool = False
    """Only a split whose gain is at least the average may win by its gain ratio."""


@dataclass(frozen=True)
class AlgorithmTraits:
    growth: GrowthTraits
    class_criteria: tuple[Criterion, ...]
    """The criteria for classification. The first is the default."""
    regression_criteria: tuple[Criterion, ...] = ()
    """The criteria for regression, which an algorithm that has none cannot do."""
    default_min_samples_leaf: int = 1
    default_pruner: str = "none"
    shares_leaf_sizes: bool = False
    """Candidates that differ in `min_samples_leaf` can grow together.

    That holds where the limit only rules splits out. In ID3 and C4.5 it also changes how they are scored.
    """
    collapses: bool = False
    """A subtree that makes no fewer training errors than a leaf is dropped, whatever the pruner."""
    raises_subtrees: bool = False
    """Error-based pruning may replace a node by its heaviest child."""


ALGORITHM_TRAITS: dict[TreeAlgorithm, AlgorithmTraits] = {
    "cart": AlgorithmTraits(
        GrowthTraits(splits_without_gain=True),
        class_criteria=("gini", "entropy"),
        regression_criteria=("squared_error",),
        shares_leaf_sizes=True,
    ),
    "id3": AlgorithmTraits(
        GrowthTraits(multiway=True, fractional_missing=True, every_branch_needs_min_size=True),
        class_criteria=("entropy", "gain_ratio", "gini"),
    ),
    "c45": AlgorithmTraits(
        GrowthTraits(
            multiway=True,
            fractional_missing=True,
            sizes_are_weights=True,
            fixed_tolerance=True,
            min_size_grows_with_node=True,
            mdl_penalty=True,
            thresholds_are_values=True,
            needs_average_gain=True,
        ),
        class_criteria=("gain_ratio",),
        default_min_samples_leaf=2,
        default_pruner="error_based",
        collapses=True,
        raises_subtrees=True,
    ),
}
