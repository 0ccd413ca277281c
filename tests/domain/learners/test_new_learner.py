"""A learner is one file and one line in the registry. docs/architecture.md shows this one."""

from dataclasses import dataclass

import numpy as np
from pytest import approx

from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.target import Target
from foldwise.domain.learners.base import Learner
from foldwise.domain.learners.codec import decode_model, encode_model
from foldwise.domain.learners.model import Model, ModelState
from foldwise.domain.learners.registry import LEARNERS
from tests.domain.evaluation.searching import outcome_of, study_of


@dataclass
class QuantileModel(Model):
    kind = "quantile"
    features = ()
    target: Target
    value: float

    def predict(self, table, rows=None, threads=1):
        return Predictions.of_one_model(np.full((table.n_rows if rows is None else len(rows), 1), self.value))

    def to_state(self):
        return ModelState(self.features, self.target, {"value": self.value}, {})

    @classmethod
    def from_state(cls, state):
        return cls(state.target, state.options["value"])

    def validate(self):
        float(self.value)


class QuantileLearner(Learner):
    name = "quantile"
    model_type = QuantileModel
    task_types = ("regression",)
    takes_weights = False

    def resolve(self, given, task, limits):
        return given.get("q", 0.5)

    def describe(self, params):
        return {"q": params}

    def fit(self, task, rows, params, threads=1):
        return QuantileModel(task.target, float(np.quantile(task.y[rows], params)))


def test_a_registered_learner_can_be_searched_and_stored(monkeypatch):
    monkeypatch.setitem(LEARNERS, "quantile", QuantileLearner())
    table = {"x": [0, 1] * 20, "y": [n / 2 for n in range(40)]}
    outcome = outcome_of(study_of(table, algorithm="quantile", grid={"q": [0, 0.5, 1]}, split={"k": 4}))
    assert outcome.result.best.params == {"q": 0.5}
    assert decode_model("quantile", encode_model(outcome.model)).value == approx(9.75)
