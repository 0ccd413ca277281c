"""The scores by which a tree chooses a split, laid out so that a textbook exercise can be checked."""

import numpy as np
from pydantic import Field

from foldwise.domain.core.arrays import Flags
from foldwise.domain.core.errors import InvalidInput, quoted, unknown
from foldwise.domain.core.schema import Finding, Schema, TaskType, Text
from foldwise.domain.core.table import Table
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.preprocess import fixed_fill
from foldwise.domain.tasks.spec import TaskSpec
from foldwise.domain.trees.splitting.scores import FeatureScore, feature_scores
from foldwise.render.conditions import label_words, rule_conditions, shown_threshold
from foldwise.usecases.service import Service

_COMPARISONS = {"<=": np.less_equal, ">=": np.greater_equal, "<": np.less, ">": np.greater, "": np.equal}


class ScoresQuery(Schema):
    target: Text = Field(json_schema_extra={"example": "target"})
    """A column of classes."""
    features: list[Text] = Field(default_factory=list)
    """Repeated, or separated by commas. Default: every other column, less identifiers."""
    where: list[Text] = Field(default_factory=list)
    """Keep the rows of one branch: `colour:green`, `age:<=30` or `age:>30`. Repeatable."""
    task: TaskType | None = None
    """`classification` takes a column of numbers as classes, however many there are."""


class BinarySplit(Schema):
    split: str
    gini: float


class FeatureScores(Schema):
    """In bits. With missing values a gain is that of the known rows, times their share."""

    name: str
    threshold: float | str | None
    """For a number or a date: the one with the best information gain."""
    conditional_entropy: float | None
    information_gain: float | None
    split_information: float | None
    gain_ratio: float | None
    conditional_gini: float | None
    gini_gain: float | None
    best_binary: BinarySplit | None
    """The split in two with the lowest conditional Gini."""


class ScoresAnswer(Schema):
    n_rows: int
    entropy: float
    gini: float
    features: list[FeatureScores]
    """Best information gain first."""
    warnings: list[Finding]


def score_features(service: Service, dataset_id: str, query: ScoresQuery) -> ScoresAnswer:
    table = service.table(dataset_id)
    names = [
        name for given in query.features for name in ([given] if given in table.by_name else given.split(","))
    ]
    spec = TaskSpec(dataset_id=dataset_id, target=query.target, features=names or None, task=query.task)
    task = build_task(table, spec, service.settings)
    if task.target.task != "classification":
        raise InvalidInput(
            f"Entropy and Gini need classes, and {quoted(query.target)} holds numbers: "
            "add task=classification if they are classes."
        )
    rows = task.rows
    for condition in query.where:
        rows = rows[_meets(table, condition)[rows]]
        if not len(rows):
            raise InvalidInput(f"No row is left after where={quoted(condition)}.")
    scores = feature_scores(task, rows)
    features = [_shown(score) for score in scores.features]
    findings = list(task.findings)
    if flat := [entry.name for entry in features if entry.gain_ratio is None]:
        message = f"Scores are null for a feature with under two values here, such as {quoted(flat[0])}."
        findings.append(Finding(code="undefined_score", message=message))
    return ScoresAnswer(
        n_rows=len(rows), entropy=scores.entropy, gini=scores.gini, features=features, warnings=findings
    )


def _meets(table: Table, condition: str) -> Flags:
    if ":" not in condition:
        raise InvalidInput(f"where takes column:value, not {quoted(condition)}.")
    # A name may hold colons too.
    names = [name for name in table.by_name if condition.startswith(f"{name}:")]
    column = table.column(max(names, key=len, default=condition.partition(":")[0]))
    text = condition[len(column.name) + 1 :]
    if column.type == "categorical":
        codes = {
            label if isinstance(label, str) else label_words(label): code
            for code, label in enumerate(column.categories)
        }
        if text not in codes:
            raise unknown(f"{quoted(column.name)} category", text, codes)
        return np.asarray(column.values == codes[text])
    sign = next(sign for sign in _COMPARISONS if text.startswith(sign))
    bound = text.removeprefix(sign)
    try:
        value = float(bound) if column.type == "numeric" else fixed_fill(column, bound)
    except (ValueError, InvalidInput):
        raise InvalidInput(
            f"{quoted(bound)} is not a value of the {column.type} column {quoted(column.name)}."
        ) from None
    return np.asarray(_COMPARISONS[sign](column.values, value))


def _shown(score: FeatureScore) -> FeatureScores:
    binary = None
    if score.best_binary is not None and score.best_binary_gini is not None:
        conditions = rule_conditions(score.feature, score.best_binary)
        split = min(conditions, key=lambda condition: len(condition.codes)).words()
        binary = BinarySplit(split=split, gini=score.best_binary_gini)
    return FeatureScores(
        name=score.feature.name,
        threshold=shown_threshold(score.feature, score.threshold),
        conditional_entropy=score.conditional_entropy,
        information_gain=score.information_gain,
        split_information=score.split_information,
        gain_ratio=score.gain_ratio,
        conditional_gini=score.conditional_gini,
        gini_gain=score.gini_gain,
        best_binary=binary,
    )
