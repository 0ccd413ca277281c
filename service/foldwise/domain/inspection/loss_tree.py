"""A small regression tree of our own that learns, from held-out rows, where a model errs more."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Codes, Flags, Floats
from foldwise.domain.core.table import Column
from foldwise.domain.core.target import Target
from foldwise.domain.tasks.spec import TaskSpec
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.fit import fit_tree
from foldwise.domain.trees.params import resolve_params
from foldwise.domain.trees.tree import Tree

# With more categories than this, a column would win the splits by fitting noise.
_MAX_CATEGORIES = 50
_LOSS = Target("loss", "regression")


def can_split_losses(column: Column) -> bool:
    return len(column.categories) <= _MAX_CATEGORIES


def fit_loss_tree(columns: Sequence[Column], losses: Floats, weight: Floats | None, **params: Any) -> Tree:
    """`losses` and `weight` have an entry for each cell of a column. `params` are those of `cart`."""
    rows = np.arange(len(losses), dtype=np.int32)
    task = Task(TaskSpec(dataset_id="", target=_LOSS.name), tuple(columns), _LOSS, losses, weight, rows)
    return fit_tree(task, rows, resolve_params("cart", params, _LOSS))


def random_half(units: Codes, most: int) -> Flags:
    """Mark the entries of half of the units, or of fewer units if that would be over `most` entries."""
    sizes = np.bincount(units)
    order = np.random.default_rng(0).permutation(np.flatnonzero(sizes))
    n_within_limit = max(1, int(np.searchsorted(sizes[order].cumsum(), most, side="right")))
    is_chosen = np.zeros(len(sizes), np.bool_)
    is_chosen[order[: min(len(order) // 2, n_within_limit)]] = True
    return is_chosen[units]
