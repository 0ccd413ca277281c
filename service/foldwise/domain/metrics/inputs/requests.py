"""What the /metrics routes take."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import (
    Discriminator,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    Tag,
    ValidationInfo,
    field_validator,
)

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import Label, Schema, Seed, Text
from foldwise.domain.core.target import Cost
from foldwise.domain.metrics.compare.answer import TestName
from foldwise.domain.metrics.curves.calibration import Binning
from foldwise.domain.metrics.curves.scored import MAX_POINTS
from foldwise.domain.metrics.intervals.bootstrap import Confidence

# Squares of numbers this large, times weights this large, still add up to a finite sum.
LARGEST_NUMBER = 1e100
MAX_MODELS = 100

Number: TypeAlias = Annotated[StrictFloat, Field(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]
Alternative: TypeAlias = Literal["less", "greater", "two_sided"]


def _form(value: Any) -> str:
    """The first entry settles an array's type, so that a long one is read once and a fault is named once."""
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

Numbers: TypeAlias = Annotated[_Numbers | _ColumnName, _one_of("a list of numbers or a column's name")]
Labels: TypeAlias = Annotated[
    _Numbers | _Texts | _Booleans | _ColumnName, _one_of("a flat list of labels or a column's name")
]
Scores: TypeAlias = Annotated[
    _Numbers | _Matrix | _Texts | _ColumnName, _one_of("numbers, rows of numbers or names of columns")
]
MetricNames: TypeAlias = Annotated[list[Text], Field(min_length=1, max_length=200)]
Costs: TypeAlias = Annotated[list[Cost], _FILLED]
Beta: TypeAlias = Annotated[StrictFloat, Field(ge=0.001, le=1000)]
MaxPoints: TypeAlias = Annotated[StrictInt, Field(ge=10, le=200_000)]


class ArraysRequest(Schema):
    dataset_id: Text | None = None
    """With it, any array may be given as the name of one of its columns."""
    sample_weight: Numbers | None = None
    seed: Seed = 0
    ci: Confidence | None = None
    """Adds `intervals`."""

    @field_validator("ci")
    @classmethod
    def _inherit_seed(cls, ci: Confidence | None, info: ValidationInfo) -> Confidence | None:
        if ci is None or "seed" in ci.model_fields_set:
            return ci
        return ci.model_copy(update={"seed": info.data.get("seed", 0)})


class ClassesRequest(ArraysRequest):
    positive_label: Label | None = None
    """A flat `y_score` needs it, unless the classes are 0/1, -1/1, false/true or no/yes."""
    classes: Annotated[list[Label], Field(min_length=2, fail_fast=True)] | None = None
    """Every class, in the order of the columns of a matrix `y_score`."""


class Output(Schema):
    """What one model says."""

    y_pred: Labels | None = None
    y_score: Scores | None = None
    """The score of `positive_label`; or for each class, a matrix or a list of column names."""


class DecisionsRequest(ClassesRequest):
    costs: Costs | None = None
    """Unlisted errors cost 1. Without `y_pred` or `threshold`, predictions minimise the expected cost."""
    threshold: Number | None = None
    """Without `y_pred`: a row is positive when its score is at least this."""
    beta: Beta = 1
    """For `fbeta`: recall counts this many times as much as precision."""


class ClassificationRequest(DecisionsRequest, Output):
    y_true: Labels
    metrics: MetricNames | None = None
    """Default: the usual ones that `y_pred` and `y_score` allow."""


class RegressionRequest(ArraysRequest):
    y_true: Numbers
    y_pred: Numbers
    metrics: MetricNames | None = None


class CurveRequest(ClassesRequest):
    y_true: Labels
    """Past two classes, `positive_label` is set against the rest."""
    y_score: Scores


class PrecisionRecallRequest(CurveRequest):
    max_points: MaxPoints = MAX_POINTS
    """A longer curve is listed in part. Its summary uses every point."""


class CostCurveRequest(CurveRequest):
    costs: Costs | None = None
    """They place the `operating_point`. Unlisted errors cost 1."""


class CalibrationRequest(CurveRequest):
    bins: Annotated[StrictInt, Field(ge=2, le=1000)] = 10
    strategy: Binning = "uniform"
    """Bins of equal width, or with equal numbers of rows."""


class RocRequest(ClassesRequest):
    """`y_true` and `y_score`, or the points `fpr` and `tpr`."""

    y_true: Labels | None = None
    y_score: Scores | None = None
    fpr: Numbers | None = None
    tpr: Numbers | None = None
    costs: Costs | None = None
    """For the `cost` of each threshold. Unlisted errors cost 1."""
    max_points: MaxPoints = MAX_POINTS
    """A longer curve is listed in part. Its summary uses every point."""


class CompareRequest(DecisionsRequest):
    """One of: `job_ids`; `y_true` and `models`; `scores`."""

    job_ids: Annotated[list[Text], Field(min_length=2, max_length=MAX_MODELS)] | None = None
    """Finished jobs on the same folds."""
    y_true: Labels | None = None
    models: Annotated[dict[Text, Output], Field(min_length=1, max_length=MAX_MODELS)] | None = None
    """Each model's output on the rows of `y_true`."""
    scores: Annotated[dict[Text, Numbers], Field(min_length=2, max_length=MAX_MODELS)] | None = None
    """Each model's scores on the same independent datasets, in the same order."""
    metric: Text | None = None
    """Default: the first job's first metric; accuracy for `y_pred`, AUC for `y_score`, RMSE for numbers."""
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
    alternative: Alternative = "less"
    """What to show of the error rate: that it is less than `bound`, greater, or either."""

    @property
    def metric_name(self) -> str | None:
        """The metric, if the request names it or a test that has only one."""
        implied = (
            "error_rate" if self.bound else {"mcnemar": "accuracy", "delong": "roc_auc"}.get(self.test or "")
        )
        return self.metric or implied

    @property
    def confidence(self) -> Confidence:
        return self.ci or Confidence(level=1 - self.alpha, seed=self.seed)


def refuse_unused(request: Schema, used: set[str], beside: str) -> None:
    """A field that would change nothing is refused rather than ignored."""
    for name, field in type(request).model_fields.items():
        if name not in {*used, "seed"} and getattr(request, name) != field.default:
            raise InvalidInput(f"{name} has no meaning {beside}; leave it out.")
