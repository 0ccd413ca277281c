"""A model made of plain arrays predicts what scikit-learn's own estimator does."""

import numpy as np
import pytest
from pytest import approx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from foldwise.domain.core.limits import Limits
from foldwise.domain.learners.registry import LEARNERS
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.spec import TaskSpec
from tests.domain.learners.parameter_values import scikit_learn_of
from tests.domain.learners.test_contract import outputs
from tests.tables import table_of

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(160, 2))
KIND = RANDOM.choice(["a", "b", "c"], 160)
NUMBER = 5 + X[:, 0] - X[:, 1] ** 2 / 4 + (KIND == "a") + RANDOM.normal(size=160) / 2
MATRIX = np.column_stack([X, OneHotEncoder(sparse_output=False).fit_transform(KIND[:, None])])
TARGETS = {"number": NUMBER, "two": (NUMBER > 5) * 1, "four": np.digitize(NUMBER, [4.3, 5, 5.8])}
TRAIN, TEST = np.arange(100, dtype=np.int32), np.arange(100, 160, dtype=np.int32)
FEW = {"n_estimators": 4}


@pytest.mark.parametrize(
    ("name", "params", "targets"),
    [
        ("linear_regression", {}, "number"),
        ("logistic_regression", {}, "two four"),
        ("ridge", {}, "number two four"),
        ("naive_bayes", {}, "two four"),
        ("knn", {"weights": "distance"}, "number two four"),
        ("svm", {}, "number two four"),
        ("svm", {"kernel": "poly", "coef0": 1, "gamma": "auto"}, "number four"),
        ("svm", {"kernel": "sigmoid", "break_ties": True}, "four"),
        ("random_forest", FEW | {"criterion": "poisson"}, "number"),
        ("gradient_boosting", FEW, "number two four"),
        ("gradient_boosting", FEW | {"loss": "exponential"}, "two"),
        ("gradient_boosting", FEW | {"loss": "quantile", "init": "zero"}, "number"),
        ("dummy", {}, "number four"),
        ("dummy", {"strategy": "stratified"}, "four"),
        ("dummy", {"strategy": "uniform"}, "four"),
        ("dummy", {"strategy": "constant", "constant": 1}, "number four"),
    ],
)
def test_predictions_equal_the_estimators(name, params, targets):
    for target in targets.split():
        y = TARGETS[target]
        table = table_of(
            {"x": X[:, 0].tolist(), "z": X[:, 1].tolist(), "kind": KIND.tolist(), "y": y.tolist()}
        )
        task = build_task(table, TaskSpec(dataset_id="t", target="y", preprocess={"scale": False}), Limits())
        learner = LEARNERS[name]
        model = learner.fit(task, TRAIN, learner.resolve(params, task, Limits()))
        ours = outputs(model.predict(table, TEST), task.target)

        peer = type(scikit_learn_of(name).new_estimator({}, task))(**params)
        if "random_state" in peer.get_params():
            peer.set_params(random_state=0)
        peer.fit(MATRIX[TRAIN], y[TRAIN])
        assert ours[:, -1] == approx(peer.predict(MATRIX[TEST]), abs=1e-9)
        if task.target.classes:
            if not hasattr(peer, "predict_proba"):
                peer = CalibratedClassifierCV(peer, cv=3, ensemble=False).fit(MATRIX[TRAIN], y[TRAIN])
            assert ours[:, :-1] == approx(peer.predict_proba(MATRIX[TEST]), abs=1e-9)


def test_scikit_learn_itself_is_left_as_it_is():
    with pytest.raises(ValueError, match="continuous"):
        DecisionTreeClassifier().fit(X, NUMBER)
