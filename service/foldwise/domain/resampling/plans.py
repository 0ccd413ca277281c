"""The ways to divide rows into training and test parts. A field left as None is filled in from the data."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Discriminator, Field, StrictBool, StrictFloat, StrictInt, Tag, TypeAdapter

from foldwise.domain.core.schema import MAX_COUNT, Count, Schema, Seed, Text

Positive: TypeAlias = Annotated[StrictInt, Field(ge=1, le=MAX_COUNT)]
FoldCount: TypeAlias = Annotated[StrictInt, Field(ge=2, le=MAX_COUNT)]


class _Shuffled(Schema):
    repeats: Positive = 1
    shuffle: StrictBool = True
    stratify: StrictBool | None = None
    """Keep each class's share in every part, or each quantile's for a number. Default: for a class target."""
    group_by: Text | None = None
    """A column. Rows with the same value stay on the same side."""
    seed: Seed | None = None
    """Picks the rows that scikit-learn picks with this `random_state`. Default: the request's seed."""


class KFold(_Shuffled):
    """Test each row once a repeat."""

    method: Literal["kfold"] = "kfold"
    k: FoldCount | None = None
    """Default: 10, or fewer where there are fewer rows, groups or rows of the largest class."""


class Holdout(_Shuffled):
    """Test on one part of the rows: a random one, or without `shuffle` the last."""

    method: Literal["holdout"] = "holdout"
    test_size: Positive | Annotated[StrictFloat, Field(gt=0, lt=1)] = 0.2
    """A share or a count of the rows, or of the groups with `group_by`."""


class Bootstrap(Schema):
    """Train on n draws with replacement, and test on the rows never drawn."""

    method: Literal["bootstrap"] = "bootstrap"
    repeats: Positive = 100
    seed: Seed | None = None
    """Default: the request's seed."""


class LeaveOneOut(Schema):
    """Test each row, or each group, alone."""

    method: Literal["leave_one_out"] = "leave_one_out"
    group_by: Text | None = None


class TimeSeries(Schema):
    """Train on the past and test on what follows, with a training part that grows."""

    method: Literal["time_series"] = "time_series"
    k: FoldCount = 5
    order_by: Text | None = None
    """A column. Default: the order of the rows."""
    gap: Count = 0
    """Rows to skip between the training and the test part."""


class Predefined(Schema):
    """One fold for each value of a column."""

    method: Literal["predefined"] = "predefined"
    fold_column: Text
    """Rows marked -1 are always trained on."""


def _method(plan: Any) -> str:
    return str(plan.get("method", "kfold") if isinstance(plan, dict) else getattr(plan, "method", "kfold"))


BY_METHOD = Discriminator(
    _method,
    custom_error_type="unknown_method",
    custom_error_message="method must be kfold, holdout, bootstrap, leave_one_out, time_series or predefined",
)

Plan: TypeAlias = Annotated[
    Annotated[KFold, Tag("kfold")]
    | Annotated[Holdout, Tag("holdout")]
    | Annotated[Bootstrap, Tag("bootstrap")]
    | Annotated[LeaveOneOut, Tag("leave_one_out")]
    | Annotated[TimeSeries, Tag("time_series")]
    | Annotated[Predefined, Tag("predefined")],
    BY_METHOD,
]
PLANS: TypeAdapter[Plan] = TypeAdapter(Plan)


def plan_columns(*plans: Plan | None) -> list[str]:
    """The columns that steer these plans, and so are not features."""
    fields = "group_by", "order_by", "fold_column"
    return [name for plan in plans for field in fields if (name := getattr(plan, field, None)) is not None]
