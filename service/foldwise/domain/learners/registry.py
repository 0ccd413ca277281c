"""Every learner, by the name that a request gives as `algorithm`."""

from typing import Annotated, Any, TypeAlias

from pydantic import Field

from foldwise.domain.core.errors import unknown
from foldwise.domain.core.schema import Text
from foldwise.domain.learners.base import Learner
from foldwise.domain.learners.forest import ForestLearner
from foldwise.domain.learners.lightgbm.learner import LightGbmLearner
from foldwise.domain.learners.model import Model
from foldwise.domain.learners.preprocessing.learner import PreprocessingLearner
from foldwise.domain.learners.sklearn.dummy import DummyLearner
from foldwise.domain.learners.sklearn.ensembles import GradientBoostingLearner
from foldwise.domain.learners.sklearn.knn import KnnLearner
from foldwise.domain.learners.sklearn.linear import (
    LinearRegressionLearner,
    LogisticRegressionLearner,
    RidgeLearner,
)
from foldwise.domain.learners.sklearn.naive_bayes import NaiveBayesLearner
from foldwise.domain.learners.sklearn.svm import SvmLearner
from foldwise.domain.learners.tree import TreeLearner

LEARNERS: dict[str, Learner[Any]] = {
    learner.name: learner
    for learner in (
        TreeLearner("cart", "classification", "regression"),
        TreeLearner("id3", "classification"),
        TreeLearner("c45", "classification"),
        LogisticRegressionLearner(),
        LinearRegressionLearner(),
        RidgeLearner(),
        KnnLearner(),
        NaiveBayesLearner(),
        SvmLearner(),
        ForestLearner(),
        GradientBoostingLearner(),
        LightGbmLearner(),
        DummyLearner(),
    )
}
DEFAULT_LEARNER = "cart"

# The name is looked up when it is used, so that the message can suggest the nearest one.
LearnerName: TypeAlias = Annotated[Text, Field(json_schema_extra={"enum": list(LEARNERS)})]


def find_learner(name: object) -> PreprocessingLearner[Any]:
    if not isinstance(name, str) or name not in LEARNERS:
        raise unknown("algorithm", str(name), LEARNERS)
    return PreprocessingLearner(LEARNERS[name])


def find_model_type(kind: str) -> type[Model]:
    types = {learner.model_type.kind: learner.model_type for learner in LEARNERS.values()}
    if kind not in types:
        raise unknown("kind of model", kind, types)
    return types[kind]
