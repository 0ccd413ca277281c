"""Prediction intervals for numbers: normalised split conformal prediction (Papadopoulos and others, 2002).

One half of a job's out-of-fold errors trains a small tree that says how large a row's error tends to be. The
other half gives the multiple of that size which covers the wanted share of errors. It does so for each
fifth of the predictions (Mondrian conformal prediction; Vovk and others, 2005), so that cheap and dear rows
are covered alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np
from scipy.stats import rankdata

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.table import Column, Table, columns_at
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.inspection.loss_tree import can_split_losses, fit_loss_tree, random_half
from foldwise.domain.trees.prediction.predict import feature_matrix
from foldwise.domain.trees.prediction.traversal import descend_from_root
from foldwise.domain.trees.tree import Tree

_MAX_FITTED_ROWS = 50_000
_MIN_LEAF_ROWS = 50
_MAX_LEAVES = 100
_MAX_STRATA = 5
_MIN_STRATUM_ROWS = 50
# A leaf's scale is this quantile of its errors, so coverage is most even at the commonest level.
_SCALE_QUANTILE = 0.9
# No leaf's scale is below this share of the mean error, since errors are divided by it.
_LEAST_SCALE = 1e-3
# The prediction is a column of the tree. No column of a user's can have this name.
_PREDICTION = "\0prediction"


@dataclass(frozen=True, eq=False)
class ErrorScale:
    """Predicts the size of a row's error from its features and its prediction."""

    tree: Tree
    scale_of_node: Floats

    @classmethod
    def fit(cls, columns: Sequence[Column], predicted: Floats, errors: Floats) -> Self | None:
        """Return None if the errors are not seen to differ between rows."""
        table = _with_prediction(columns, predicted)
        # On ranks, the tree tells small errors apart as finely as large ones, and outliers do not sway it.
        tree = fit_loss_tree(
            table.columns,
            rankdata(errors) / len(errors),
            None,
            min_samples_leaf=max(_MIN_LEAF_ROWS, len(errors) // _MAX_LEAVES),
            ccp_alpha="cv",
        )
        if tree.n_nodes == 1:
            return None
        leaves = _leaves(tree, table)
        scales = np.full(tree.n_nodes, np.quantile(errors, _SCALE_QUANTILE))
        for leaf in np.unique(leaves):
            scales[leaf] = np.quantile(errors[leaves == leaf], _SCALE_QUANTILE)
        return cls(tree, scales.clip(min=_LEAST_SCALE * errors.mean()))

    def predict(self, columns: Sequence[Column], predicted: Floats) -> Floats:
        return self.scale_of_node[_leaves(self.tree, _with_prediction(columns, predicted))]


@dataclass(frozen=True, eq=False)
class ConformalIntervals:
    scale: ErrorScale | None
    scores: Floats
    """The calibration rows' absolute errors, each divided by its scale, in ascending order."""
    edges: Floats
    """The predictions at which one stratum ends and the next begins."""
    scores_by_stratum: Sequence[Floats]
    is_never_negative: bool

    @classmethod
    def fit(cls, record: OutOfFold, features: Sequence[Column], units: Codes) -> Self:
        """`features` span the job's whole table. `units` says which predictions depend on each other."""
        # A row that several folds tested is one piece of evidence, and a row without weight is none.
        _, firsts = np.unique(record.fold_index.rows, return_index=True)
        if record.weight is not None:
            firsts = firsts[record.weight[firsts] > 0]
        rows = record.fold_index.rows[firsts]
        predicted = record.answers()[0][firsts]
        errors = np.abs(predicted - record.y[firsts])
        columns = [column for column in features if can_split_losses(column)]

        is_fitted = random_half(units[firsts], _MAX_FITTED_ROWS)
        scale = None
        if np.count_nonzero(is_fitted) >= 2 * _MIN_LEAF_ROWS:
            fitted = columns_at(columns, rows[is_fitted])
            scale = ErrorScale.fit(fitted, predicted[is_fitted], errors[is_fitted])
        is_never_negative = bool(record.y.min() >= 0)
        if scale is None:
            return cls(None, np.sort(errors), np.empty(0), [np.sort(errors)], is_never_negative)

        others = ~is_fitted
        scores = errors[others] / scale.predict(columns_at(columns, rows[others]), predicted[others])
        n_strata = min(max(len(scores) // _MIN_STRATUM_ROWS, 1), _MAX_STRATA)
        edges = np.quantile(predicted[others], np.arange(1, n_strata) / n_strata)
        strata = np.searchsorted(edges, predicted[others])
        by_stratum = [np.sort(scores[strata == stratum]) for stratum in range(n_strata)]
        return cls(scale, np.sort(scores), edges, by_stratum, is_never_negative)

    def around(self, predicted: Floats, table: Table, level: float) -> Floats:
        """Return a low and a high end for each row of the table, whose predictions are given."""
        overall = _conformal_quantile(self.scores, level)
        if overall is None:
            raise InvalidInput(
                f"interval {level} needs at least {ceil(round(level / (1 - level), 6)):,} held-out errors, "
                f"and this model's job gives {len(self.scores):,}; ask for less, or train on more rows."
            )
        scales = 1 if self.scale is None else self.scale.predict(table.columns, predicted)
        # A stratum with too few rows for this level borrows from all.
        own = (_conformal_quantile(scores, level) for scores in self.scores_by_stratum)
        multiples = np.array([overall if multiple is None else multiple for multiple in own])
        half_width = multiples[np.searchsorted(self.edges, predicted)] * scales
        low = predicted - half_width
        if self.is_never_negative:
            low = np.maximum(low, np.minimum(predicted, 0))
        return np.column_stack([low, predicted + half_width])


def _conformal_quantile(ascending: Floats, level: float) -> float | None:
    """Return the score that a new one stays within with probability `level`, if there are enough scores."""
    # The rounding keeps a product such as 0.9 * 10 from being taken for just over 9.
    rank = max(ceil(round(level * (len(ascending) + 1), 9)), 1)
    return float(ascending[rank - 1]) if rank <= len(ascending) else None


def _with_prediction(columns: Sequence[Column], predicted: Floats) -> Table:
    return Table((Column(_PREDICTION, "numeric", predicted), *columns), len(predicted))


def _leaves(tree: Tree, table: Table) -> Codes:
    rows = np.arange(table.n_rows, dtype=np.int32)
    return descend_from_root(tree.structure, feature_matrix(tree, table), rows)
