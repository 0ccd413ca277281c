"""The result of a cross-validation job."""

from typing import Literal, TypeAlias

from pydantic import Field

from foldwise.domain.core.schema import Finding, Label, Schema, TaskType
from foldwise.domain.evaluation.request import Requirement
from foldwise.domain.metrics.metric import Interval
from foldwise.domain.tasks.spec import ParamValue

Method: TypeAlias = Literal["test_set", "nested_cv", "bias_corrected", "resampling", "all_rows"]


class Estimate(Schema):
    metric: str
    value: float | None
    ci: Interval | None
    """The 95% confidence interval."""
    method: Method


class MetricSummary(Schema):
    mean: float | None
    """Over the folds where the metric is defined. With one-row folds, the pooled value."""
    std: float | None
    folds: list[float | None]
    pooled: float | None
    """All out-of-fold predictions scored together."""
    train_mean: float | None
    point632: float | None = None
    """The .632 estimate, given for the winner of a bootstrap, as is the .632+ estimate."""
    point632_plus: float | None = None


class CandidateResult(Schema):
    rank: int
    """The winner has rank 1."""
    params: dict[str, ParamValue]
    metrics: dict[str, MetricSummary]
    n_leaves: float | None
    """For a tree: the mean over the folds."""
    status: Literal["succeeded", "failed"]
    error: str | None


class MetricValues(Schema):
    metrics: dict[str, float | None]


class Diagnosis(Schema):
    verdict: Literal["no_signal", "overfit", "underfit", "good"]
    """`no_signal`: the estimate is not shown to beat the best constant prediction."""
    message: str


class Importance(Schema):
    feature: str
    importance: float


class PermutationImportance(Schema):
    feature: str
    importance: float | None
    """How much worse the first metric gets when the feature is shuffled among a fold's held-out rows."""
    ci: Interval | None
    """95%, from the spread between the folds."""


class OuterFold(MetricValues):
    params: dict[str, ParamValue]
    """The winner of the search within this fold's training part."""


class NestedResult(MetricValues):
    folds: list[OuterFold]


class RequirementResult(Requirement):
    value: float | None
    ci: Interval | None
    passed: bool


class LearningPoint(Schema):
    share: float
    n_train: int
    """The mean over the folds."""
    train: float | None
    test: float | None
    test_std: float | None


class LearningCurve(Schema):
    metric: str
    points: list[LearningPoint]


class BiasVariance(Schema):
    loss: Literal["mse", "error_rate"]
    expected_loss: float
    bias: float
    """The loss of the models' mean or most common prediction. It includes the noise in the target."""
    variance: float
    """The loss of each model against that mean or most common prediction."""


class Difference(Schema):
    value: float
    ci: Interval | None
    """The 95% confidence interval."""


class LeaderboardRow(Schema):
    algorithm: str
    params: dict[str, ParamValue]
    """Those of its best candidate."""
    estimate: Estimate
    """From the folds, corrected for the search among this algorithm's own candidates."""
    tied_with_best: bool | None
    """True unless a paired test shows it to be worse than the first row. Null where no test is possible."""
    difference: Difference | None
    """Its score less the first row's, paired by fold."""
    n_candidates: int
    seconds: float
    """What its fits on the folds took, added up over the cores."""
    model_id: str | None = None
    """The winner is stored, and for `auto` the best single tree too."""
    error: str | None
    """Why none of its candidates could be fitted."""


class SearchResult(Schema):
    estimate: Estimate
    """The winner's expected score on new rows, free of the optimism of the search. Quote this one."""
    best: CandidateResult
    """The winner's own scores. After a search they are too optimistic, since it was picked for them."""
    leaderboard: list[LeaderboardRow] | None = None
    """If the job tried several algorithms, a row for each: the winner's, then the others, best first."""
    baseline: MetricValues
    """The best constant prediction for each metric, on the same folds."""
    diagnosis: Diagnosis | None
    """Null where the first metric is undefined, and for an external model that beats the constant."""
    test: MetricValues | None = None
    nested: NestedResult | None = None
    passed: bool | None = None
    requirements: list[RequirementResult] = Field(default_factory=list)
    model_id: str | None = None
    """The winner, fitted on all rows but those of `test`. An `external` job has none."""
    tree_id: str | None = None
    """The same id, if the winner is a single tree."""
    feature_importances: list[Importance] | None = None
    permutation_importances: list[PermutationImportance] | None = None
    """With `importances`. The most important come first."""
    learning_curve: LearningCurve | None = None
    bias_variance: BiasVariance | None = None
    task: TaskType
    classes: list[Label] | None
    positive_label: Label | None
    threshold: float | None = None
    """The probability past which the model predicts the positive class: given, chosen, implied by `costs`,
    or 0.5. Null unless there are two classes and such a cut-off decides between them."""
    n_rows: int
    n_candidates: int
    n_folds: int
    warnings: list[Finding]
