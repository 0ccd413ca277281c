"""What is stored of a tree, whether it was trained by itself, won a search or was imported."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from foldwise.domain.core.archive import from_archive, to_archive
from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.schema import Count, Finding, Label, Schema, Text
from foldwise.domain.core.table import Table
from foldwise.domain.evaluation.result import Importance
from foldwise.domain.metrics.metric import Metric, defined
from foldwise.domain.metrics.scoring import score
from foldwise.domain.resampling.fold import Fold
from foldwise.domain.tasks.spec import ParamValue, TaskSpec
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.params import Algorithm, TreeParams
from foldwise.domain.trees.prediction.predict import predict
from foldwise.domain.trees.tree import Tree
from foldwise.storage.jobs import Outcome, Winner

TREE_BLOB = "tree"
ROWS_BLOB = "rows"


class TreeRequest(TaskSpec):
    algorithm: Algorithm = "cart"
    params: dict[Text, ParamValue] = Field(default_factory=dict, examples=[{"max_depth": 3}])
    """Any of the fields of `TreeParams`."""
    split_id: Text | None = None
    """Train on the training part of one fold of this split, and score its test part."""
    fold: Count | None = None
    """Which fold of the split. It may be left out if there is only one."""
    metrics: Annotated[list[Text], Field(min_length=1)] | None = None
    """Default: `accuracy`, `f1` and `roc_auc`, or `rmse`, `mae` and `r2`."""


class TreeSetup(TaskSpec):
    """A request with its defaults filled in. An imported tree has no dataset, algorithm or params."""

    dataset_id: Text | None = None  # type: ignore[assignment]
    algorithm: Algorithm | None = None
    params: TreeParams | None = None
    split_id: str | None = None
    fold: int | None = None
    classes: list[Label] | None = None
    warnings: list[Finding] = Field(default_factory=list)


class QueuedTree(TreeSetup):
    metric_names: list[str] = Field(default_factory=list)


class TreeScores(Schema):
    train: dict[str, float | None]
    """On the rows that the tree learned from, so it flatters."""
    test: dict[str, float | None] | None = None
    """On the test part of the fold, if there is one."""


class TreeResult(Schema):
    """All is null until the tree is trained."""

    n_nodes: int | None = None
    n_leaves: int | None = None
    """Empty branches included."""
    depth: int | None = None
    leaves_before_pruning: int | None = None
    ccp_alpha: float | None = None
    """The alpha that it was pruned at, whether given or chosen by inner cross-validation."""
    feature_importances: list[Importance] | None = None
    """Each feature's share of the fall in impurity, largest first."""
    metrics: TreeScores | None = None
    warnings: list[Finding] = Field(default_factory=list)


def setup_of(task: Task, params: TreeParams, metrics: Sequence[Metric], **fold: Any) -> QueuedTree:
    return QueuedTree(
        **{field: getattr(task.spec, field) for field in TaskSpec.model_fields},
        **fold,
        algorithm=params.algorithm,
        params=params,
        classes=list(task.target.classes) or None,
        warnings=list(task.findings),
        metric_names=[metric.name for metric in metrics],
    )


def ranked_importances(tree: Tree) -> list[Importance]:
    shares = zip(tree.features, tree.importances().tolist(), strict=True)
    importances = [Importance(feature=feature.name, importance=share) for feature, share in shares]
    return sorted(importances, key=lambda entry: -entry.importance)


def result_of(tree: Tree, scores: TreeScores | None = None, findings: Sequence[Finding] = ()) -> TreeResult:
    return TreeResult(
        n_nodes=tree.n_nodes,
        n_leaves=tree.n_leaves,
        depth=tree.depth,
        leaves_before_pruning=tree.leaves_before_pruning,
        ccp_alpha=tree.ccp_alpha,
        feature_importances=ranked_importances(tree),
        metrics=scores,
        warnings=list(findings),
    )


def outcome_of(
    tree: Tree, task: Task, params: TreeParams, fold: Fold, metrics: Sequence[Metric], threads: int = 1
) -> Outcome:
    """`fold.test` may be empty."""
    parts = {
        name: _scores(tree, task, rows, metrics, threads)
        for name, rows in fold._asdict().items()
        if len(rows)
    }
    findings = [
        metric.undefined(f" on the {name} rows")
        for name, values in parts.items()
        for metric in metrics
        if values[metric.name] is None
    ]
    if tree.n_nodes == 1:
        findings.append(_single_leaf(tree, params))
    result = result_of(tree, TreeScores(**parts), findings).model_dump(mode="json")
    return Outcome(result, {TREE_BLOB: tree.to_bytes(), ROWS_BLOB: to_archive({}, fold._asdict())})


def winner(
    tree: Tree, task: Task, params: TreeParams, fold: Fold, metrics: Sequence[Metric], threads: int
) -> Winner:
    outcome = outcome_of(tree, task, params, fold, metrics, threads)
    return Winner(setup_of(task, params, metrics).model_dump(mode="json"), outcome.result, outcome.blobs)


def read_rows(blob: bytes) -> Fold:
    return Fold(**from_archive(blob)[1])


def _single_leaf(tree: Tree, params: TreeParams) -> Finding:
    root = tree.node(0)
    cause = "no split gained enough within the size limits"
    if (tree.leaves_before_pruning or 1) > 1:
        cause = "pruning removed every split"
    elif params.algorithm == "c45" and root.weight < root.n_samples:
        cause += f", which c45 counts in weight, and the weights add up to {root.weight:.6g}"
    return Finding(code="single_leaf", message=f"The tree gives every row the same answer: {cause}.")


def _scores(
    tree: Tree, task: Task, rows: Rows, metrics: Sequence[Metric], threads: int
) -> dict[str, float | None]:
    predictions = predict(tree, Table(task.features, len(task.y)), rows, threads)
    values = score(metrics, tree.target, task.y[rows], predictions, task.weights_at(rows))[:, 0]
    return {metric.name: defined(value) for metric, value in zip(metrics, values, strict=True)}
