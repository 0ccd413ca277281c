"""Leave a tree as it was grown."""

from collections.abc import Sequence

from foldwise.domain.trees.base_params import BaseTreeParams
from foldwise.domain.trees.pruners.base import Pruner, PruningData, Subtree


class NoPruner(Pruner[BaseTreeParams]):
    name = "none"
    schema = BaseTreeParams
    prunes = False

    def prune(
        self, data: PruningData, candidates: Sequence[BaseTreeParams], subtrees: Sequence[Subtree]
    ) -> list[Subtree]:
        return list(subtrees)
