"""What a pruner declares, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from foldwise.domain.core.arrays import Flags, Rows
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.base_params import BaseTreeParams
from foldwise.domain.trees.data.training import TrainingSet
from foldwise.domain.trees.structure import Records, Structure

PrunerParams = TypeVar("PrunerParams", bound=BaseTreeParams)


class Subtree(NamedTuple):
    """One candidate's tree. Other candidates may share its arrays, so a pruner must not write to them."""

    structure: Structure
    splits: Flags
    """Whether each node of the structure is split in this tree."""
    ccp_alpha: float | None = None
    """The alpha that it was pruned at, if the pruner has one to report."""


class PruningData(NamedTuple):
    training: TrainingSet
    """What the trees were grown on."""
    validation: Records
    """The samples that `Pruner.hold_out` kept from growing."""
    threads: int


class Pruner(ABC, Generic[PrunerParams]):
    name: str
    """The value of `pruning` that selects this pruner."""
    schema: type[PrunerParams]
    """A subclass of BaseTreeParams that adds the pruner's parameters, each with None as its default."""
    post_pruning_parameters: frozenset[str] = frozenset()
    """The parameters that are read only after growing. Candidates that differ in them share a grown tree."""
    implied_by: frozenset[str] = frozenset()
    """The parameters that select this pruner when `pruning` is left out."""
    needs_classes = False
    holds_out_rows = False
    """The pruner overrides `hold_out`, so its trees grow on other rows than those of other pruners."""
    prunes = True

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The names of the pruner's own parameters."""
        return tuple(name for name in self.schema.model_fields if name not in BaseTreeParams.model_fields)

    def defaults(self, stated: Mapping[str, Any]) -> dict[str, Any]:
        """Return the defaults of the pruner's parameters, which may depend on those that the user stated."""
        return {}

    def check_params(self, params: PrunerParams) -> None:
        """Raise InvalidInput if the parameters do not work together."""

    def check_rows(self, task: Task, train: Rows, params: PrunerParams) -> None:
        """Raise InvalidInput if the parameters do not suit these training rows."""

    def draws_inner_splits(self, params: PrunerParams) -> bool:
        """Whether the pruner judges by rows from `Task.inner_folds` or `Task.inner_holdout`."""
        return False

    def hold_out(self, task: Task, samples: Records, params: PrunerParams) -> tuple[Records, Records]:
        """Return the samples to grow on, and those to prune by."""
        return samples, samples[:0]

    @abstractmethod
    def prune(
        self, data: PruningData, candidates: Sequence[PrunerParams], subtrees: Sequence[Subtree]
    ) -> list[Subtree]:
        """Return the pruned tree of each candidate. The candidates are of one sharing group."""
