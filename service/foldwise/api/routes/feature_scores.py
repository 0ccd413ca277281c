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
    """Entropy, information gain, gain ratio and Gini, for the whole table or for one branch of a tree.

    Each feature has its conditional entropy, information gain, split information and gain ratio in bits, its
    conditional Gini and Gini gain, and its best split in two. A number is cut at the threshold with the best
    gain. With missing values, a gain is that of the known rows times their share.

    `where` keeps the rows of one branch, and can be repeated: `colour:green`, or `<`, `<=`, `>` or `>=` after
    the colon for a number or date. Rows that lack the value are left out.
    """
    return score_features(service, id, query)
