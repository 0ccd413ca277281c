"""Every pruner by name. `params.TreeParams` takes its pruning parameters from these entries."""

from typing import Any

from foldwise.domain.trees.pruners import chi_square, cost_complexity, error_based, none, reduced_error
from foldwise.domain.trees.pruners.base import Pruner

_ENTRIES: tuple[Pruner[Any], ...] = (
    none.NoPruner(),
    cost_complexity.CostComplexityPruner(),
    error_based.ErrorBasedPruner(),
    reduced_error.ReducedErrorPruner(),
    chi_square.ChiSquarePruner(),
)
PRUNERS = {pruner.name: pruner for pruner in _ENTRIES}
