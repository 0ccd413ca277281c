"""The steps that a stored model carries. Their field names are stored, and must not change."""

from dataclasses import replace
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from foldwise.domain.core.arrays import Floats
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.schema import Schema
from foldwise.domain.core.target import Target
from foldwise.domain.core.weights import LARGEST_TO_FIT
from foldwise.domain.learners.contributions import Contributions
from foldwise.domain.learners.tuning.calibrator import Calibrator
from foldwise.domain.tasks.derived_columns import DerivedColumn


class Exponential(Schema):
    """Undoes `log_target`."""

    step: Literal["exp"]

    def apply(self, values: Floats) -> Floats:
        # A linear model can extrapolate so far that the result, or its squared error, would be infinite.
        amounts: Floats = np.exp(np.minimum(values, np.log(LARGEST_TO_FIT)))
        return amounts

    def explain(self, before: Contributions) -> Contributions:
        """Say what the contributions to this step's input add up to, in terms of its output."""
        if before.scale != "prediction":
            raise InvalidInput(
                "There are no contributions for log_target with an objective that takes a log."
            )
        return before._replace(scale="log_prediction")

    def suits(self, target: Target) -> bool:
        return not target.classes


OutputStep: TypeAlias = Annotated[Exponential | Calibrator, Field(discriminator="step")]


class Steps(Schema):
    columns: tuple[DerivedColumn, ...] = ()
    """Those of the inner model's features that are not the user's columns as they are."""
    outputs: tuple[OutputStep, ...] = ()
    """What is applied, in order, to each value that the inner model predicts."""

    def finish_values(self, values: Floats) -> Floats:
        for step in self.outputs:
            values = step.apply(values)
        return values

    def finish(self, predictions: Predictions) -> Predictions:
        if not self.outputs:
            return predictions
        # The inner model's own decisions do not follow from the calibrated probabilities.
        return replace(predictions, values=self.finish_values(predictions.values), labels=None)
