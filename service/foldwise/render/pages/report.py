"""What the report of a finished job shows besides its result."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.figures import counted
from foldwise.domain.evaluation.result import SearchResult
from foldwise.domain.inspection.partial_dependence import Effect
from foldwise.domain.metrics.registry import find_metric
from foldwise.domain.trees.tree import Tree
from foldwise.render.conditions import Condition, branch_conditions
from foldwise.render.exports.text import footnotes
from foldwise.render.plots import JobPlot
from foldwise.render.plots.canvas import WIDTH, image
from foldwise.render.plots.effect import effect_plot
from foldwise.render.plots.of_job import Finished, job_plot
from foldwise.render.plots.tree import tree_plot
from foldwise.render.plots.tree_boxes import boxes_by_level, short_answer

_MOST_CANDIDATES = 10
_MOST_RULES = 15
_CATEGORIES_A_CONDITION = 12
_PIXELS_AN_INCH = 96

_CAPTIONS: dict[JobPlot, str] = {
    "grid": "Where the training score runs far ahead of the test score, the model is learning noise.",
    "importance": "The columns that the model leans on. This shows use, not cause.",
    "confusion": "Held-out predictions. Those on the diagonal are right; colour is the share of the row.",
    "residuals": "Held-out errors. A shapeless band round zero is good.",
    "roc": "How well the scores rank the rows, with all folds pooled. Nearer the top left is better.",
    "pr": "How many alarms are right, as more of the true cases are found.",
    "calibration": "On the diagonal, a stated probability comes true as often as it says.",
    "cost": "What the best threshold costs, from cheap misses on the left to dear ones on the right.",
    "gains": "How many of the true cases are found by checking the highest scores first.",
    "net-benefit": "Use the model at the thresholds where its line is the highest.",
    "learning-curve": "While the test score still improves, more rows would help.",
}
_EFFECT_CAPTION = "The mean prediction if every row had each value of this column, and all else stayed."
# Any other plot stands with the scores.
_SECTIONS = {"grid": "candidates", "confusion": "failures", "residuals": "failures", "importance": "drivers"}


class Picture(NamedTuple):
    """As an image, an SVG can run no script and its ids cannot clash with another's."""

    source: str
    width: int
    is_wide: bool
    caption: str

    @classmethod
    def of(cls, figure: Figure, caption: str) -> "Picture":
        inches = figure.get_figwidth()
        source = f"data:image/svg+xml;base64,{base64.b64encode(image(figure, 'svg')).decode()}"
        return cls(source, round(inches * _PIXELS_AN_INCH), inches > WIDTH * 1.1, caption)


class Gauge(NamedTuple):
    """Places on one scale, in percent of its width."""

    low: float
    value: float
    high: float
    baseline: float
    verdict: str
    """better, worse or unclear."""


class Rule(NamedTuple):
    conditions: list[str]
    answer: str
    rows: str


def report_parts(job: Finished, tree: Tree | None, effects: Sequence[Effect]) -> dict[str, object]:
    cv_results = job.cv_results
    return {
        "result": job.result.model_dump(),
        "gauge": _gauge(job.result),
        "higher_is_better": find_metric(job.result.estimate.metric).higher_is_better,
        "pictures": _pictures(job, effects),
        "candidates": [
            cv_results.at(place) for place in range(min(_MOST_CANDIDATES, len(cv_results.params)))
        ],
        "tree": tree,
        "tree_picture": tree and Picture.of(tree_plot(tree), "The top of the tree"),
        "tree_outline": tree and boxes_by_level(tree, None)[0],
        "rules": tree and _largest_rules(tree),
        "footnotes": tree and footnotes(tree),
    }


def _pictures(job: Finished, effects: Sequence[Effect]) -> dict[str, list[Picture]]:
    by_section: dict[str, list[Picture]] = {section: [] for section in ("scores", *_SECTIONS.values())}
    for name, caption in _CAPTIONS.items():
        if name != "grid" or job.result.n_candidates > 1:
            with suppress(InvalidInput):
                by_section[_SECTIONS.get(name, "scores")].append(Picture.of(job_plot(job, name), caption))
    by_section["drivers"] += [Picture.of(effect_plot(effect), _EFFECT_CAPTION) for effect in effects]
    return by_section


def _gauge(result: SearchResult) -> Gauge | None:
    estimate = result.estimate
    baseline = result.baseline.metrics[estimate.metric]
    if estimate.value is None or estimate.ci is None or baseline is None:
        return None
    low, high = estimate.ci
    values = np.array([low, estimate.value, high, baseline])
    places = 14 + 72 * (values - values.min()) / np.ptp(values) if np.ptp(values) else np.full(4, 50.0)
    is_better = (low > baseline) == find_metric(estimate.metric).higher_is_better
    verdict = "unclear" if low <= baseline <= high else "better" if is_better else "worse"
    return Gauge._make([*places.round(1).tolist(), verdict])


def _largest_rules(tree: Tree) -> list[Rule]:
    nodes = tree.structure.nodes
    leaves = np.flatnonzero(nodes["n_children"] == 0)
    largest = leaves[np.argsort(-nodes["n_samples"][leaves], kind="stable")[:_MOST_RULES]]
    return [_rule(tree, leaf) for leaf in largest.tolist()]


def _rule(tree: Tree, leaf: int) -> Rule:
    path, child = [], leaf
    while (parent := tree.parent(child)) is not None:
        split = tree.node(parent)
        path.append(branch_conditions(tree, split)[split.children.index(child)])
        child = parent
    merged: dict[str, Condition] = {}
    for condition in reversed(path):
        name = condition.feature.name
        merged[name] = merged[name].merged(condition) if name in merged else condition
    conditions = [each.words(_CATEGORIES_A_CONDITION) + "*" * each.takes_missing for each in merged.values()]
    return Rule(conditions, short_answer(tree, leaf), counted(tree.node(leaf).n_samples, "row"))
