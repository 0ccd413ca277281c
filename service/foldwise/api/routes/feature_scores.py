from typing import Annotated

from fastapi import Query

from foldwise.api.http.params import ServiceDep
from foldwise.api.http.routing import light, new_router
from foldwise.api.routes.datasets import DatasetId
from foldwise.usecases.feature_scores import ScoresAnswer, ScoresQuery, score_features

router = new_router("/datasets", "datasets")


@router.get("/{id}/feature-scores", summary="Score each feature as a split")
@light
def get_feature_scores(
    id: DatasetId, query: Annotated[ScoresQuery, Query()], service: ServiceDep
) -> ScoresAnswer:
    """Entropy, information gain, gain ratio and Gini, for the whole table or for one branch of a tree."""
    return score_features(service, id, query)
