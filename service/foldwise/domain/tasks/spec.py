"""What to learn: the part of a request that /models, /trees and /cv-jobs share."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field, StrictBool, StrictFloat

from foldwise.domain.core.schema import Label, Schema, Seed, TaskType, Text
from foldwise.domain.core.target import Cost

Imputation: TypeAlias = Literal["none", "mean", "median", "most_frequent", "drop_rows"]
Threshold: TypeAlias = Annotated[float, Field(ge=0, le=1)]
ParamValue: TypeAlias = Label | StrictFloat | list[Label] | dict[Text, Label] | None


class Preprocess(Schema):
    """Preprocessing is fitted on each training part alone. A stored model and its exports include it."""

    impute: Imputation | dict[Text, Imputation] | None = None
    """A method, or `{column: method, "*": method}`. Default: none for trees, the mean for the others."""
    fill: dict[Text, Label] = Field(default_factory=dict)
    """A fixed value for a column's missing cells. It comes before `impute`."""
    encode: Literal["auto", "native", "one_hot"] = "auto"
    """How cart splits categories: into two subsets (`native`), or one against the rest (`one_hot`)."""
    scale: StrictBool | None = None
    """Standardise numeric columns. Default: for `logistic_regression`, `ridge`, `knn` and `svm`."""
    log_target: StrictBool = False
    """Fit on the logarithm of a target above 0. Predictions and scores stay in the target's own unit."""
    date_parts: StrictBool | None = None
    """Add the weekday, month and hour of each date, `order_by` too, where they vary. Default: for `auto`."""
    order: dict[Text, list[Label]] = Field(default_factory=dict)
    """A column's categories from low to high. Default: a Parquet column's own, which `[]` turns off."""

    def imputation(self, column: str, default: Imputation = "none") -> Imputation:
        if isinstance(self.impute, dict):
            return self.impute.get(column) or self.impute.get("*", default)
        return self.impute or default


class TaskSpec(Schema):
    dataset_id: Text
    target: Text
    """The column to predict. Rows where it is missing are left out."""
    features: Annotated[list[Text], Field(min_length=1)] | None = None
    """Default: every column but the target, identifiers, and columns that other fields name."""
    exclude: list[Text] = Field(default_factory=list)
    task: TaskType | None = None
    """Default: classification for text and for a few whole numbers, else regression."""
    weight: Text | None = None
    """A column of sample weights, used to fit and to score."""
    costs: Annotated[list[Cost], Field(min_length=1)] | None = None
    """Misclassification costs, whose expected value predictions then minimise. Unlisted errors cost 1."""
    threshold: Threshold | Literal["auto"] | None = None
    """For two classes: predict the positive one when its probability is at least this.

    `auto` chooses it by cross-validation within each training part.
    """
    threshold_metric: Text | None = None
    """What `"threshold": "auto"` optimises. Default: the first metric if it counts both kinds of error;
    else `cost` with `costs`, and `balanced_accuracy` without."""
    calibrate: StrictBool = False
    """Correct the probabilities by Platt scaling, fitted by cross-validation within each training part."""
    positive_label: Label | None = None
    """Of two classes. Default: the first of 1/0, yes/no, positive/negative or the like; else the rarer."""
    preprocess: Preprocess = Preprocess()
    seed: Seed = 0

    @property
    def tunes_threshold(self) -> bool:
        return self.threshold == "auto"

    @property
    def fixed_threshold(self) -> float | None:
        return None if isinstance(self.threshold, str) else self.threshold

    @property
    def tunes_outputs(self) -> bool:
        """Whether each fit needs inner folds for its calibrator or its threshold."""
        return self.calibrate or self.tunes_threshold
