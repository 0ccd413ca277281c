"""The parameters that every tree has. Each pruner adds its own, and `params.TreeParams` joins them all."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field, StrictFloat, StrictInt

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import MAX_COUNT, Count, Schema, Text
from foldwise.domain.core.target import Target, class_by_key
from foldwise.domain.trees.algorithms import ALGORITHM_TRAITS, AlgorithmTraits, Criterion, TreeAlgorithm

NodeSize: TypeAlias = (
    Annotated[StrictInt, Field(gt=0, le=MAX_COUNT)] | Annotated[StrictFloat, Field(gt=0, le=MAX_COUNT)]
)
ProperFraction: TypeAlias = Annotated[StrictFloat, Field(gt=0, lt=1)]
NonNegativeNumber: TypeAlias = Annotated[StrictFloat, Field(ge=0, le=1e100)]


class BaseTreeParams(Schema):
    algorithm: TreeAlgorithm = "cart"
    criterion: Criterion = "gini"
    """For cart: `gini`, `entropy` or `squared_error`. For id3: `entropy`, `gain_ratio` or `gini`."""
    max_depth: Annotated[Count, Field(ge=1)] | None = None
    min_samples_split: NodeSize = 2
    """The rows (for c45, the weight) that a node needs to be split. Below 1 it is a share of them all."""
    min_samples_leaf: NodeSize = 1
    """The rows that each branch needs. Below 1 it is a share. For c45 it is M, a weight, and 2 by default."""
    min_impurity_decrease: NonNegativeNumber = 0.0
    max_leaf_nodes: Annotated[Count, Field(ge=2)] | None = None
    class_weight: Literal["balanced"] | dict[Text, NonNegativeNumber] | None = None
    quantiles: Annotated[Count, Field(ge=1)] | None = None
    """Try only this many thresholds in each column. By default every midpoint is tried."""
    missing: Literal["best_side", "surrogate"] | None = None
    """How cart routes a missing value. id3 and c45 send the row down every branch by weight."""
    pruning: str = "none"

    @property
    def traits(self) -> AlgorithmTraits:
        return ALGORITHM_TRAITS[self.algorithm]


def named_class_weights(params: BaseTreeParams, target: Target) -> list[float]:
    """Return the weight that `class_weight` lists for each class, or 1 where it lists none."""
    if target.task == "regression":
        raise InvalidInput("class_weight needs classes, and this task is regression.")
    weights = [1.0] * len(target.classes)
    if isinstance(params.class_weight, dict):
        for key, weight in params.class_weight.items():
            weights[class_by_key(target.classes, key)] = weight
    if not any(weights):
        raise InvalidInput("class_weight is 0 for every class.")
    return weights
