"""A sum of binary trees over an encoded matrix: what scikit-learn's forests and boosting learn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Codes, Flags, Floats
from foldwise.domain.core.jit import for_kernel, kernel
from foldwise.domain.core.table import Table
from foldwise.domain.learners.contributions import Contributions, ContributionScale, RawScores
from foldwise.domain.learners.sklearn.encoding import Matrix
from foldwise.domain.learners.sklearn.model import MatrixModel, Output, softmax_probabilities
from foldwise.domain.trees.data.addresses import addresses_of
from foldwise.domain.trees.prediction.routing import FeatureMatrix
from foldwise.domain.trees.prediction.shapley import TreeSum, add_shapley_values
from foldwise.domain.trees.structure import NODE, RULE, Structure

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
    weights: Floats
    """The training weight that reached each node."""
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

    def contributions(self, table: Table, classes: Codes, threads: int = 1) -> Contributions:
        if self.combination == "mean":
            return self._forest_contributions(table, classes, threads)
        raw = RawScores.of(classes, self.classes)
        scores = raw.positions
        base = self.offsets[scores]
        values = np.zeros((table.n_rows, len(self.features)))
        structure, roots = self._as_structure
        for part, x in self.encoded_batches(table):
            matrix = _feature_matrix(x)
            only_output = np.zeros(len(x), np.int32)
            for score in np.unique(scores[part]):
                trees = TreeSum(structure, roots[:, score].copy(), self.encoder.feature_of_column)
                rows = np.flatnonzero(scores[part] == score).astype(np.int32)
                add_shapley_values(trees, matrix, rows, only_output, base[part], values[part], threads)
        return raw.contributions(base, values)

    def _forest_contributions(self, table: Table, classes: Codes, threads: int) -> Contributions:
        # A class that the training rows lacked has no column of values, and a probability of 0.
        is_trained = np.isin(classes, self.classes) | (not self.target.classes)
        outputs = np.where(is_trained, np.searchsorted(self.classes, classes), 0).astype(np.int32)
        base = np.zeros(table.n_rows)
        values = np.zeros((table.n_rows, len(self.features)))
        structure, roots = self._as_structure
        trees = TreeSum(structure, roots.ravel(), self.encoder.feature_of_column)
        for part, x in self.encoded_batches(table):
            rows = np.flatnonzero(is_trained[part]).astype(np.int32)
            add_shapley_values(
                trees, _feature_matrix(x), rows, outputs[part], base[part], values[part], threads
            )
        scale: ContributionScale = "probability" if self.target.classes else "prediction"
        return Contributions(base / len(roots) + self.offsets[outputs], values / len(roots), scale)

    @cached_property
    def _as_structure(self) -> tuple[Structure, Codes]:
        """Return the trees in our own engine's form, level by level, and their roots as in `roots`."""
        levels = [self.roots.ravel()]
        root_of_level = levels[0]
        while (is_internal := self.left[levels[-1]] != _LEAF).any():
            parents = levels[-1][is_internal]
            root_of_level = np.repeat(root_of_level[is_internal], 2)
            levels.append(root_of_level + np.column_stack([self.left[parents], self.right[parents]]).ravel())
        order = np.concatenate(levels)
        is_internal = self.left[order] != _LEAF
        internal = order[is_internal]
        nodes = np.zeros(len(order), NODE)
        nodes["first_rule"][is_internal] = np.arange(len(internal))
        nodes["n_rules"] = is_internal
        nodes["first_child"] = self.roots.size + 2 * nodes["first_rule"]
        nodes["n_children"] = 2 * is_internal
        nodes["missing"] = ~self.missing_goes_left[order]
        nodes["depth"] = np.repeat(np.arange(len(levels)), [len(level) for level in levels])
        nodes["weight"] = self.weights[order]
        rules = np.zeros(len(internal), RULE)
        rules["feature"] = self.columns[internal]
        rules["threshold"] = self.thresholds[internal]
        structure = Structure(nodes, self.values[order], rules, np.empty((0, 2), np.int32))
        return structure, np.arange(self.roots.size, dtype=np.int32).reshape(self.roots.shape)

    def importances(self) -> Floats:
        return np.bincount(
            self.encoder.feature_of_column, self.column_importances, len(self.features)
        ).astype(float)

    def validate(self) -> None:
        super().validate()
        n_nodes = len(self.values)
        by_node = self.left, self.right, self.columns, self.thresholds, self.missing_goes_left, self.weights
        arrays: Sequence[NDArray[Any]] = (self.roots, *by_node, self.values)
        types = (np.int32, np.int32, np.int32, np.int32, np.float64, np.bool_, np.float64, np.float64)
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


def _feature_matrix(x: Matrix) -> FeatureMatrix:
    # The thresholds were chosen among float32 values.
    columns = np.ascontiguousarray(x.T.astype(np.float32), np.float64)
    width = len(columns)
    addresses = addresses_of(dict(enumerate(columns)), width)
    return FeatureMatrix(addresses, np.full(width, -1, np.int32), np.empty(0), np.full(width, np.nan))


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
        "weights": joined("weighted_n_node_samples", np.float64),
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
