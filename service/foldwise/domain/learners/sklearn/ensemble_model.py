"""A sum of binary trees over an encoded matrix: what scikit-learn's forests and boosting learn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Flags, Floats
from foldwise.domain.core.jit import for_kernel, kernel
from foldwise.domain.learners.sklearn.encoding import Matrix
from foldwise.domain.learners.sklearn.model import MatrixModel, Output, softmax_probabilities

_LEAF = -1


@dataclass(frozen=True, eq=False)
class EnsembleModel(MatrixModel):
    """The nodes of all trees stand end to end. A node's children are numbered within its own tree."""

    kind = "ensemble"
    has_impurity_importances = True

    roots: Codes
    """(stages, trees of a stage). A stage of boosting has a tree for each class if there are over two."""
    left: Codes
    right: Codes
    columns: Codes
    thresholds: Floats
    missing_goes_left: Flags
    values: Floats
    """(nodes, outputs of one tree)."""
    offsets: Floats
    """What is added to each output."""
    combination: Literal["mean", "sum"]
    """A forest takes the mean of its trees. Boosting takes their sum, which for classes is in log-odds."""
    column_importances: Floats

    @property
    def takes_missing(self) -> bool:
        return self.combination == "mean"

    def first_stages(self, count: int) -> Self:
        """The ensemble as it would predict with `n_estimators` of `count`."""
        return replace(self, roots=self.roots[:count])

    def output(self, x: Matrix, first_row: int) -> Output:
        totals = self.sums(x)
        if self.combination == "mean":
            return Output(totals / len(self.roots) + self.offsets)
        totals += self.offsets
        return Output(softmax_probabilities(totals) if self.target.classes else totals)

    def sums(self, x: Matrix) -> Floats:
        totals = np.zeros((len(x), len(self.offsets)))
        links = self.roots, self.left, self.right, self.columns
        # The thresholds were chosen among float32 values.
        _add_leaf_values(
            for_kernel(x, np.float32), *links, self.thresholds, self.missing_goes_left, self.values, totals
        )
        return totals

    def importances(self) -> Floats:
        return np.bincount(
            self.encoder.feature_of_column, self.column_importances, len(self.features)
        ).astype(float)

    def validate(self) -> None:
        super().validate()
        n_nodes = len(self.values)
        by_node = self.left, self.right, self.columns, self.thresholds, self.missing_goes_left
        arrays: Sequence[NDArray[Any]] = (self.roots, *by_node, self.values)
        types = (np.int32, np.int32, np.int32, np.int32, np.float64, np.bool_, np.float64)
        if [array.dtype for array in arrays] != [np.dtype(one) for one in types]:
            raise ValueError("its arrays are not of the exported types")
        n_outputs = self.roots.shape[1] * self.values.shape[1]
        shapes_fit = all(array.shape == (n_nodes,) for array in by_node) and self.offsets.shape == (
            n_outputs,
        )
        if self.roots.ndim != 2 or self.values.ndim != 2 or not shapes_fit:
            raise ValueError("its arrays differ in length")
        sizes = np.diff(self.roots.ravel(), append=n_nodes)
        if self.roots[0, 0] != 0 or sizes.min() < 1:
            raise ValueError("its trees do not stand end to end")
        position = np.arange(n_nodes) - np.repeat(self.roots.ravel(), sizes)
        # A child comes after its parent, which rules out a cycle.
        is_valid = (
            (np.minimum(self.left, self.right) > position)
            & (np.maximum(self.left, self.right) < np.repeat(sizes, sizes))
            & (self.columns >= 0)
            & (self.columns < self.encoder.width)
        )
        if not (is_valid | (self.left == _LEAF)).all():
            raise ValueError("a node has a child or a column that does not exist")


def node_arrays(stages: Sequence[Sequence[Any]]) -> dict[str, Any]:
    """The fields of an `EnsembleModel` that come from scikit-learn's fitted trees."""
    trees = [estimator.tree_ for stage in stages for estimator in stage]

    def joined(attribute: str, dtype: type) -> NDArray[Any]:
        return np.concatenate([getattr(tree, attribute) for tree in trees]).astype(dtype)

    starts = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    return {
        "roots": starts.astype(np.int32).reshape(len(stages), -1),
        "left": joined("children_left", np.int32),
        "right": joined("children_right", np.int32),
        "columns": joined("feature", np.int32),
        "thresholds": joined("threshold", np.float64),
        "missing_goes_left": joined("missing_go_to_left", np.bool_),
        "values": np.concatenate([tree.value[:, 0] for tree in trees]),
    }


@kernel
def _add_leaf_values(
    x: NDArray[np.float32],
    roots: Codes,
    left: Codes,
    right: Codes,
    columns: Codes,
    thresholds: Floats,
    missing_goes_left: Flags,
    values: Floats,
    totals: Floats,
) -> None:
    n_values = values.shape[1]
    for stage in range(roots.shape[0]):
        for tree in range(roots.shape[1]):
            root = roots[stage, tree]
            for row in range(len(x)):
                node = root
                while left[node] != _LEAF:
                    cell = x[row, columns[node]]
                    goes_left = missing_goes_left[node] if np.isnan(cell) else cell <= thresholds[node]
                    node = root + (left[node] if goes_left else right[node])
                for k in range(n_values):
                    totals[row, tree * n_values + k] += values[node, k]


def warm_up() -> None:
    """Compile the kernel, on a tree of one leaf."""
    leaf, one = np.full(1, _LEAF, np.int32), np.zeros((1, 1))
    links = one.astype(np.int32), leaf, leaf, leaf
    _add_leaf_values(one.astype(np.float32), *links, np.zeros(1), np.zeros(1, np.bool_), one, one.copy())
