"""Error-based pruning (Quinlan, 1993): a subtree stays if it has fewer estimated errors than a leaf would."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field, StrictFloat

from foldwise.domain.trees.base_params import BaseTreeParams
from foldwise.domain.trees.pruners.base import Pruner, PruningData, Subtree
from foldwise.domain.trees.pruning.bottom_up import prune_bottom_up
from foldwise.domain.trees.pruning.error_estimates import ERROR_TOLERANCE, estimate_node_errors
from foldwise.domain.trees.pruning.subtree_raising import prune_with_raising
from foldwise.domain.trees.pruning.subtrees import extract_subtree
from foldwise.domain.trees.structure import cost_decreases, internal_nodes


class ErrorBasedParams(BaseTreeParams):
    confidence: Annotated[StrictFloat, Field(gt=0, le=0.5)] | None = None
    """The confidence factor of `error_based` pruning. A lower one prunes more. The default is 0.25."""


class ErrorBasedPruner(Pruner[ErrorBasedParams]):
    name = "error_based"
    schema = ErrorBasedParams
    post_pruning_parameters = frozenset({"confidence"})
    needs_classes = True

    def defaults(self, stated: Mapping[str, Any]) -> dict[str, Any]:
        return {"confidence": 0.25}

    def prune(
        self, data: PruningData, candidates: Sequence[ErrorBasedParams], subtrees: Sequence[Subtree]
    ) -> list[Subtree]:
        return [_prune(data, params, subtree) for params, subtree in zip(candidates, subtrees, strict=True)]


def _prune(data: PruningData, params: ErrorBasedParams, subtree: Subtree) -> Subtree:
    assert params.confidence is not None
    structure, splits, _ = subtree
    if params.traits.raises_subtrees:
        raised = prune_with_raising(data.training, extract_subtree(structure, splits), params.confidence)
        return Subtree(raised, internal_nodes(raised))
    errors_saved = cost_decreases(structure, estimate_node_errors(structure, params.confidence))
    return Subtree(structure, prune_bottom_up(structure, splits, errors_saved, ERROR_TOLERANCE))
