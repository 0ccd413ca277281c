"""The request bodies of the /metrics routes."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import (
    Discriminator,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import Label, Schema, Seed, Text
from foldwise.domain.core.target import Cost
from foldwise.domain.metrics.compare.answer import TestName
from foldwise.domain.metrics.curves.calibration import Binning
from foldwise.domain.metrics.curves.scored import MAX_POINTS
from foldwise.domain.metrics.intervals.confidence import Confidence

# Squares of numbers this large, times weights this large, still add up to a finite sum.
LARGEST_NUMBER = 1e100
MAX_MODELS = 100

Number: TypeAlias = Annotated[StrictFloat, Field(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]
Alternative: TypeAlias = Literal["less", "greater", "two_sided"]


def _form(value: Any) -> str:
    """Tell an array's type by its first entry, so that it is validated once and gives one error."""
    if not isinstance(value, list):
        return "str" if isinstance(value, str) else "list[float]"
    first = value[0] if value else 0.0
    return f"list[{type(first).__name__ if isinstance(first, str | bool | list) else 'float'}]"


def _one_of(forms: str) -> Discriminator:
    return Discriminator(
        _form, custom_error_type="array_type", custom_error_message=f"Input should be {forms}"
    )


_FILLED = Field(min_length=1, fail_fast=True)
_ColumnName: TypeAlias = Annotated[Text, Tag("str")]
_Numbers: TypeAlias = Annotated[list[Number], _FILLED, Tag("list[float]")]
_Texts: TypeAlias = Annotated[list[Text], _FILLED, Tag("list[str]")]
_Booleans: TypeAlias = Annotated[list[StrictBool], _FILLED, Tag("list[bool]")]
_Matrix: TypeAlias = Annotated[list[Annotated[list[Number], _FILLED]], _FILLED, Tag("list[list]")]

NumberArray: TypeAlias = Annotated[_Numbers | _ColumnName, _one_of("a list of numbers or a column's name")]
LabelArray: TypeAlias = Annotated[
    _Numbers | _Texts | _Booleans | _ColumnName, _one_of("a flat list of labels or a column's name")
]
ScoreArray: TypeAlias = Annotated[
    _Numbers | _Matrix | _Texts | _ColumnName, _one_of("numbers, rows of numbers or names of columns")
]
MetricNames: TypeAlias = Annotated[list[Text], Field(min_length=1, max_length=200)]
Costs: TypeAlias = Annotated[list[Cost], _FILLED]
Beta: TypeAlias = Annotated[StrictFloat, Field(ge=0.001, le=1000)]
RiskThreshold: TypeAlias = Annotated[StrictFloat, Field(ge=0, lt=1)]
MaxPoints: TypeAlias = Annotated[StrictInt, Field(ge=10, le=200_000)]


class ArraysRequest(Schema):
    dataset_id: Text | None = None
    """A stored dataset. Any array may then be given as the name of one of its columns."""
    sample_weight: NumberArray | None = None
    seed: Seed = 0
    ci: Confidence | None = None
    """Asks for confidence intervals, which the response gives in `intervals`."""

    @field_validator("ci")
    @classmethod
    def _inherit_seed(cls, ci: Confidence | None, info: ValidationInfo) -> Confidence | None:
        if ci is None or "seed" in ci.model_fields_set:
            return ci
        return ci.model_copy(update={"seed": info.data.get("seed", 0)})


class ClassesRequest(ArraysRequest):
    positive_label: Label | None = None
    """Default: the first of 1/0, yes/no, positive/negative and their like; else the rarer class.

    In that last case a flat `y_score` needs it, unless `y_pred` shows that the score is the rarer class's.
    """
    classes: Annotated[list[Label], Field(min_length=2, fail_fast=True)] | None = None
    """Every class, in the order of the columns of a matrix `y_score`."""


class ModelOutput(Schema):
    """One model's predicted labels or numbers, its scores, or both."""

    y_pred: LabelArray | None = None
    y_score: ScoreArray | None = None
    """The score of `positive_label`; or for each class, a matrix or a list of column names."""


class DecisionsRequest(ClassesRequest):
    costs: Costs | None = None
    """Unlisted errors cost 1. Without `y_pred` or `threshold`, predictions minimise the expected cost."""
    threshold: Number | None = None
    """Without `y_pred`: a row is positive when its score is at least this."""
    beta: Beta = 1
    """For `fbeta`: recall counts this many times as much as precision."""


class ClassificationRequest(DecisionsRequest, ModelOutput):
    y_true: LabelArray
    metrics: MetricNames | None = None
    """Default: the common metrics that can be computed from `y_pred` and `y_score`."""


class RegressionRequest(ArraysRequest):
    y_true: NumberArray
    y_pred: NumberArray
    metrics: MetricNames | None = None


class CurveRequest(ClassesRequest):
    y_true: LabelArray
    """With more than two classes, the curve is of `positive_label` against the rest."""
    y_score: ScoreArray


class PrecisionRecallRequest(CurveRequest):
    max_points: MaxPoints = MAX_POINTS
    """A longer curve is thinned to this many points. Its summary still uses every point."""


class CostCurveRequest(CurveRequest):
    costs: Costs | None = None
    """The costs that determine the `operating_point`. Unlisted errors cost 1."""


class CalibrationRequest(CurveRequest):
    bins: Annotated[StrictInt, Field(ge=2, le=1000)] = 10
    strategy: Binning = "uniform"
    """Bins of equal width, or with equal numbers of rows."""


class GainsRequest(CurveRequest):
    bins: Annotated[StrictInt, Field(ge=2, le=1000)] = 10
    """How many bins of equal size the gains are given for."""
    thresholds: Annotated[list[RiskThreshold], Field(min_length=1, max_length=1000)] | None = None
    """The probabilities at which to give the net benefit. Default: 0.01 to 0.99."""


class RocRequest(ClassesRequest):
    """Give `y_true` and `y_score`, or the points `fpr` and `tpr`."""

    y_true: LabelArray | None = None
    y_score: ScoreArray | None = None
    fpr: NumberArray | None = None
    tpr: NumberArray | None = None
    costs: Costs | None = None
    """For the `cost` of each threshold. Unlisted errors cost 1."""
    max_points: MaxPoints = MAX_POINTS
    """A longer curve is thinned to this many points. Its summary still uses every point."""


class CompareRequest(DecisionsRequest):
    """Give `job_ids`, or `y_true` and `models`, or `scores`."""

    job_ids: Annotated[list[Text], Field(min_length=2, max_length=MAX_MODELS)] | None = None
    """Finished jobs on the same folds, unless `paired` is false."""
    y_true: LabelArray | None = None
    models: Annotated[dict[Text, ModelOutput], Field(min_length=1, max_length=MAX_MODELS)] | None = None
    """Each model's output on the rows of `y_true`."""
    scores: Annotated[dict[Text, NumberArray], Field(min_length=2, max_length=MAX_MODELS)] | None = None
    """Each model's scores on the same independent datasets, in the same order."""
    metric: Text | None = None
    """Default: the first metric that the first job named; else a job's default, or AUC for scores alone."""
    higher_is_better: StrictBool | None = None
    """For `scores`. Default: as `metric` says, else true."""
    test: TestName | None = None
    """Default: the one that suits the input and the metric."""
    alpha: Annotated[StrictFloat, Field(ge=0.0001, le=0.5)] = 0.05
    """A model wins when the p-value is below this."""
    ci: Confidence | None = None
    """The pairs' intervals, and the draws of `bootstrap`. The default level is 1 - `alpha`."""
    bound: Annotated[StrictFloat, Field(gt=0, lt=1)] | None = None
    """Test each of `models`' error rate against this, by the binomial test."""
    alternative: Alternative | None = None
    """With `bound`: `less` (default), `greater` or `two_sided`. Between models, only `two_sided`."""
    champion: Text | None = None
    """A model's name, or a job's id or name. The answer then says whether the others `passed` against it."""
    margin: Annotated[StrictFloat, Field(ge=0, le=LARGEST_NUMBER)] = 0
    """How much worse than the champion a model may be, in the metric's unit."""
    paired: StrictBool = True
    """`false` compares jobs that were scored on different rows, such as two months."""
    group_by: Text | None = None
    """For `models`: a column of the dataset whose rows of one value are not independent. Default: with
    `champion`, the column that names a repeated subject, if there is one. Null says that there is none."""

    @model_validator(mode="after")
    def _margin_needs_champion(self) -> Self:
        if self.margin and self.champion is None:
            raise ValueError("margin needs champion, the model that the others are held to")
        return self

    @property
    def metric_name(self) -> str | None:
        """The metric, if the request names it or a test that has only one."""
        of_test = {"mcnemar": "accuracy", "delong": "roc_auc", "delong_t": "roc_auc"}
        implied = "error_rate" if self.bound else of_test.get(self.test or "")
        return self.metric or implied

    @property
    def confidence(self) -> Confidence:
        return self.ci or Confidence(level=1 - self.alpha, seed=self.seed)


def refuse_unused(request: Schema, used: set[str], beside: str) -> None:
    """Refuse a field that is set but not among those `used`, so that it is not silently ignored."""
    for name, field in type(request).model_fields.items():
        if name not in {*used, "seed"} and getattr(request, name) != field.default:
            raise InvalidInput(f"{name} has no meaning {beside}; leave it out.")
