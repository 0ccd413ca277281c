"""What a user asks of a cross-validation job."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, StrictInt, model_validator

from foldwise.domain.core.schema import Count, Label, Name, Schema, Text
from foldwise.domain.learners.portfolio import AUTO
from foldwise.domain.learners.registry import DEFAULT_LEARNER, LEARNERS
from foldwise.domain.resampling.plans import Holdout, JobPlan, Plan, Positive
from foldwise.domain.tasks.spec import ParamValue, TaskSpec

# In place of a learner's name: the request brings predictions that were made elsewhere.
EXTERNAL = "external"

SearchAlgorithm: TypeAlias = Annotated[Text, Field(json_schema_extra={"enum": [*LEARNERS, AUTO, EXTERNAL]})]
Grid: TypeAlias = dict[Text, Annotated[list[ParamValue], Field(min_length=1)]]
Share: TypeAlias = Annotated[float, Field(gt=0, le=1)]


class Requirement(Schema):
    metric: Text
    min: float | None = None
    max: float | None = None
    on: Literal["value", "ci"] = "value"
    """With `ci`, the whole interval must be within the bounds."""

    @model_validator(mode="after")
    def _has_bound(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a requirement needs min or max")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("a requirement's min is above its max")
        if self.metric.startswith("neg_") and min(self.min or 0, self.max or 0) < 0:
            raise ValueError("errors are positive here, so give a positive max in place of a negative min")
        return self


class RowPrediction(Schema):
    row: Count
    fold: Count
    y_pred: Label | float | None = None
    y_score: float | list[float] | None = None
    """The score of the positive class, or one for each class in sorted order."""
    y_true: Label | float | None = None
    """Answers give it, and the columns named by `keep`. A request may send both back; they are not read."""
    kept: Annotated[dict[Text, Label | float | None] | None, Field(exclude_if=lambda kept: kept is None)] = (
        None
    )


class LearningCurvePlan(Schema):
    shares: Annotated[tuple[Share, ...], Field(min_length=1, max_length=100)] = (0.1, 0.25, 0.5, 0.75, 1)
    """How much of each training part to learn from."""


class BiasVariancePlan(Schema):
    rounds: Annotated[StrictInt, Field(ge=2, le=10_000)] = 50
    """How many bootstrap samples to fit."""


class Search(TaskSpec):
    name: Name | None = None
    """What comparisons, lists and pages call the job and its model."""
    algorithm: SearchAlgorithm = DEFAULT_LEARNER
    """`auto` compares a linear model, trees, a forest and boosters, on 5 folds unless `split` says more."""
    params: dict[Text, ParamValue] = Field(default_factory=dict)
    """Parameters that every candidate has. `auto` has only `effort`: quick, normal (default) or thorough."""
    grid: Grid | Annotated[list[Grid], Field(min_length=1)] | None = None
    """The values to try for each parameter, `algorithm` or `threshold`. A list of grids is their union."""
    sample: Positive | None = None
    """Try only this many of the candidates, drawn at random."""
    split: JobPlan | None = None
    """Default: 10-fold, grouped by a repeated subject; or a time series, if the rows are in date order."""
    split_id: Text | None = None
    """A stored split of the same dataset, in place of `split`."""
    test: Holdout | None = None
    """Rows that are set aside first and scored once, by the refitted winner."""
    nested: Plan | None = None
    """The outer loop of nested cross-validation."""
    select: Literal["best", "one_se"] = "best"
    """`one_se` takes the smallest tree within one standard error of the best."""
    metrics: Annotated[list[Text], Field(min_length=1)] | None = None
    """The first picks the winner. Default: accuracy, f1 and roc_auc; or rmse, mae and r2.

    Where one class holds over 70% of the rows, roc_auc or balanced_accuracy comes first.
    """
    beta: Annotated[float, Field(gt=0, le=1e6)] = 1
    """For `fbeta`: how many times more recall counts than precision."""
    require: list[Requirement] = Field(default_factory=list)
    """Bounds on the estimates. `result.passed` says whether all of them are met."""
    y_pred: Text | None = None
    """For `external`: the column of a frozen model's predictions, which are scored on all rows."""
    y_score: Text | Annotated[list[Text], Field(min_length=2)] | None = None
    """For `external`: the column of the positive class's scores, or one for each class in sorted order."""
    learning_curve: LearningCurvePlan | bool = False
    bias_variance: BiasVariancePlan | bool = False
    importances: bool | None = None
    """Measure the winner's permutation importances on the folds. Default: only for `auto`."""

    @property
    def is_auto(self) -> bool:
        return self.algorithm == AUTO

    @property
    def takes_default_model(self) -> bool:
        return self.algorithm == DEFAULT_LEARNER and not self.params and not self.grid

    @property
    def prediction_columns(self) -> list[str]:
        """The columns that hold a frozen model's output. Any other job has none."""
        scores = self.y_score if isinstance(self.y_score, list) else [self.y_score]
        return [name for name in (self.y_pred, *scores) if name is not None]

    @property
    def is_external(self) -> bool:
        return self.algorithm == EXTERNAL


class SearchRequest(Search):
    predictions: Annotated[list[RowPrediction], Field(min_length=1)] | None = None
    """For `external`: one for each test row of each fold of `split_id`."""
