"""Reduced-error pruning (Quinlan, 1987): a subtree stays if it beats a leaf on held-out rows."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import Count
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.base_params import BaseTreeParams, ProperFraction
from foldwise.domain.trees.data.training import weigh_rows
from foldwise.domain.trees.pruners.base import Pruner, PruningData, Subtree
from foldwise.domain.trees.pruning.bottom_up import prune_bottom_up
from foldwise.domain.trees.pruning.losses import node_losses
from foldwise.domain.trees.splitting.node_stats import RELATIVE_TOLERANCE
from foldwise.domain.trees.structure import Records, cost_decreases


class ReducedErrorParams(BaseTreeParams):
    validation_fraction: ProperFraction | None = None
    """The share of the training rows that `reduced_error` pruning holds out. The default is 0.3."""
    validation_rows: Annotated[tuple[Count, ...], Field(min_length=1)] | None = None
    """The row numbers that `reduced_error` pruning holds out, instead of a share."""


class ReducedErrorPruner(Pruner[ReducedErrorParams]):
    name = "reduced_error"
    schema = ReducedErrorParams
    holds_out_rows = True

    def defaults(self, stated: Mapping[str, Any]) -> dict[str, Any]:
        return {} if "validation_rows" in stated else {"validation_fraction": 0.3}

    def check_params(self, params: ReducedErrorParams) -> None:
        if params.validation_rows is not None and params.validation_fraction is not None:
            raise InvalidInput("Give validation_rows or validation_fraction, not both.")

    def check_rows(self, task: Task, train: Rows, params: ReducedErrorParams) -> None:
        if params.validation_rows is None:
            return
        last = max(params.validation_rows)
        if last >= len(task.y):
            raise InvalidInput(f"validation_rows names row {last}, but the last row is {len(task.y) - 1}.")
        self.hold_out(task, weigh_rows(task, train, params), params)

    def draws_inner_splits(self, params: ReducedErrorParams) -> bool:
        return params.validation_rows is None

    def hold_out(self, task: Task, samples: Records, params: ReducedErrorParams) -> tuple[Records, Records]:
        """A sample stands for all the repeats of its row, so those stay on one side."""
        if params.validation_rows is None:
            assert params.validation_fraction is not None
            growing, validation = task.inner_holdout(samples["row"], params.validation_fraction)
            return samples[growing], samples[validation]
        is_held_out = np.isin(samples["row"], params.validation_rows)
        if is_held_out.all() or not is_held_out.any():
            raise InvalidInput(
                f"validation_rows names {'all' if is_held_out.any() else 'none'} of the rows of a training "
                "part, which needs some to grow on and some to prune by."
            )
        return samples[~is_held_out], samples[is_held_out]

    def prune(
        self, data: PruningData, candidates: Sequence[ReducedErrorParams], subtrees: Sequence[Subtree]
    ) -> list[Subtree]:
        if not len(data.validation):
            return list(subtrees)
        # Many candidates share a structure, and the held-out rows are routed through each only once.
        benefits: dict[int, Floats] = {}
        pruned = []
        for structure, splits, _ in subtrees:
            if id(structure) not in benefits:
                losses = node_losses(data.training, structure, data.validation)
                benefits[id(structure)] = cost_decreases(structure, losses) - RELATIVE_TOLERANCE * losses
            pruned.append(
                Subtree(structure, prune_bottom_up(structure, splits, benefits[id(structure)], 0.0))
            )
        return pruned
