"""Do the 95% intervals cover, and does `compare` keep its false alarms low? `python -m benchmarks.simulation`

A large public table is the population. Each draw samples a user's table from it and runs the functions behind
/cv-jobs or /metrics, with their defaults. The truth is the delivered model's score on the rows not drawn.
To add a cell, add a line to CELLS; to add a table, see populations.py.
"""

import argparse
import re
import zlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import populations as tables
from benchmarks.populations import Population
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.table import Column, Table
from foldwise.domain.evaluation.estimates.comparison import compare_jobs
from foldwise.domain.evaluation.request import SearchRequest
from foldwise.domain.evaluation.search.run import run_search
from foldwise.domain.evaluation.setup.study import plan_study, pose_task
from foldwise.domain.metrics.compare.arrays import compare_models
from foldwise.domain.metrics.inputs.requests import CompareRequest
from foldwise.domain.metrics.intervals.confidence import Confidence
from foldwise.domain.metrics.intervals.corrected_t import corrected_spread
from foldwise.domain.metrics.registry import find_metric
from foldwise.domain.metrics.report import report
from foldwise.domain.metrics.scoring import score

GRID = {"max_depth": [1, 2, 3, 5, 8], "min_samples_leaf": [1, 5, 15]}
MODELS = {
    "tree": {},
    "depth-4 tree": {"params": {"max_depth": 4}},
    "search": {"grid": GRID},
    "search by accuracy": {"grid": GRID, "metrics": ["accuracy"]},
    "search by log loss": {"grid": GRID, "metrics": ["log_loss"]},
    "logistic": {"algorithm": "logistic_regression"},
    "auto": {"algorithm": "auto", "importances": False},
    "linear": {"algorithm": "linear_regression"},
}
PLANS = {
    "default": {},
    "3 folds": {"split": {"k": 3}},
    "2 folds": {"split": {"k": 2}},
    "5 folds x 3": {"split": {"k": 5, "repeats": 3}},
    "hold-out": {"split": {"method": "holdout"}},
    "bootstrap": {"split": {"method": "bootstrap", "repeats": 10}},
    "leave-one-out": {"split": {"method": "leave_one_out"}},
    "test": {"split": {"k": 5}, "test": {}},
    "nested": {"split": {"k": 3}, "nested": {"k": 5}},
}
LARGE_GRID = {
    "max_depth": [1, 2, 3, 4, 5, 6, 7, 8, 10, 12],
    "min_samples_leaf": [1, 2, 3, 5, 8, 12],
    "min_samples_split": [2, 5, 10, 20, 40],
}
Kind = Literal[
    "ordinary", "rare class", "log loss", "groups", "time", "outliers", "other plans", "auto", "/metrics"
]


class SerialExecutor:
    threads = 1

    def __init__(self, task):
        self.task = task

    def map(self, work, units):
        return (work(self.task, unit) for unit in units)

    def report(self, done, total):
        pass


def run_job(table, target, seed, **fields):
    request = SearchRequest(dataset_id="drawn", target=target, seed=seed, **fields)
    task = pose_task(table, request, None, Limits())
    return run_search(plan_study(table, task, None, Limits()), SerialExecutor(task))


class Trial(NamedTuple):
    """One draw's result for one metric."""

    hit: bool
    """Whether the interval covered the truth, or the test raised a false alarm."""
    width: float = np.nan
    corrected_t_width: float = np.nan


def judge(interval, truth, corrected_t_width=np.nan):
    """A missing interval counts as a miss."""
    low, high = interval or (np.nan, np.nan)
    return Trial(low <= truth <= high, high - low, corrected_t_width)


def corrected_t_width(metric, out_of_fold):
    """Return the width of Nadeau and Bengio's interval round the mean of the same folds."""
    if out_of_fold.fold_index.one_row_folds:
        return np.nan
    scores = out_of_fold.fold_scores(metric)
    spread = corrected_spread(scores, out_of_fold.fold_index.design)
    if spread is None:
        return np.nan
    mean = np.nanmean(scores)
    return np.ptp(metric.within_bounds(mean - spread.margin(0.95), mean + spread.margin(0.95)))


@dataclass(frozen=True)
class Job:
    """The intervals of a job's estimates. `require` asks for those of the metrics after the first."""

    kind: Kind
    population: Population
    n_rows: int
    model: str
    plan: str = "default"
    metrics: tuple[str, ...] = ()
    """Default: the job's own three."""

    def __str__(self):
        plan = "" if self.plan == "default" else f", {self.plan}"
        return f"{self.population.name}, {self.n_rows:,} rows, {self.model}{plan}"

    def draw(self, random):
        population = self.population
        seen, unseen = population.draw(self.n_rows, random)
        names = self.metrics or population.default_metrics
        fields = population.fields | MODELS[self.model] | PLANS[self.plan]
        require = [{"metric": name, "min": 0} for name in names]
        job = run_job(seen, population.target, int(random.integers(2**31)), require=require, **fields)

        metrics = [find_metric(name) for name in names]
        y = unseen.column(population.target).values
        weight = unseen.column(fields["weight"]).values if "weight" in fields else None
        truths = score(metrics, job.model.target, y, job.model.predict(unseen), weight)[:, 0]
        trials = {}
        for metric, estimate, truth in zip(metrics, job.result.requirements, truths, strict=True):
            if estimate.value is not None and np.isfinite(truth):
                width = (
                    np.nan if job.result.test else corrected_t_width(metric, job.nested or job.out_of_fold)
                )
                trials[metric.name] = judge(estimate.ci, truth, width)
        return trials


@cache
def frozen_model(population, model):
    """Fit one model on 2,000 rows, and return its target, and the truth and its predictions on the rest."""
    seen, unseen = population.draw(2000, np.random.default_rng(0))
    fitted = run_job(seen, population.target, 0, **MODELS[model], **PLANS["hold-out"]).model
    return fitted.target, unseen.column(population.target).values, fitted.predict(unseen)


def draw_rows(target, y, n_rows, positive_share, random):
    """Return rows with at least two of each class, and the chance that each row of `y` had to be drawn."""
    chance = np.ones(len(y))
    if positive_share is not None:
        is_positive = y == target.positive
        chance = np.where(
            is_positive, positive_share / is_positive.sum(), (1 - positive_share) / (~is_positive).sum()
        )
    while True:
        rows = random.choice(len(y), n_rows, p=chance / chance.sum()).astype(np.int32)
        if not target.classes or np.bincount(y[rows].astype(int), minlength=len(target.classes)).min() >= 2:
            return rows, chance


@dataclass(frozen=True)
class Scoring:
    """The intervals that /metrics gives for a fixed model."""

    population: Population
    n_rows: int
    model: str
    metrics: tuple[str, ...]
    positive_share: float | None = None
    kind: Kind = "/metrics"

    def __str__(self):
        share = "" if self.positive_share is None else f", {self.positive_share:.0%} positive"
        return f"{self.population.name}, {self.n_rows:,} rows{share}"

    def draw(self, random):
        target, y, predictions = frozen_model(self.population, self.model)
        rows, chance = draw_rows(target, y, self.n_rows, self.positive_share, random)
        metrics = [find_metric(name) for name in self.metrics]
        truths = score(metrics, target, y, predictions, chance)[:, 0]
        found = report(metrics, target, y[rows], predictions.at(rows).trimmed(), None, Confidence())
        return {
            name: judge(found.intervals[name], truth)
            for name, truth in zip(self.metrics, truths, strict=True)
            if found.metrics[name] is not None
        }


def with_noise_labels(n_rows, positive_share, random):
    table, _ = tables.PRICES.draw(n_rows, random)
    labels = random.permutation(n_rows) < positive_share * n_rows
    return Table((*table.columns, Column("noise", "numeric", labels.astype(float))), n_rows)


@dataclass(frozen=True)
class AutoOnNoise:
    """How often `auto` finds the AUC of random labels to be chance: by its interval, and by its value."""

    n_rows: int
    positive_share: float
    kind: Kind = "auto"

    def __str__(self):
        return f"auto on noise, {self.n_rows:,} rows, {self.positive_share:.0%} positive"

    def draw(self, random):
        table = with_noise_labels(self.n_rows, self.positive_share, random)
        job = run_job(table, "noise", int(random.integers(2**31)), metrics=["roc_auc"], **MODELS["auto"])
        # This is the standard error of a fixed score's AUC on random labels (Mann and Whitney). It is
        # smaller than the one behind our own interval, so the check is the stricter for it.
        n_pairs = self.n_rows**2 * self.positive_share * (1 - self.positive_share)
        standard_error = np.sqrt((self.n_rows + 1) / (12 * n_pairs))
        estimate = job.result.estimate
        return {
            "roc_auc": judge(estimate.ci, 0.5),
            "roc_auc under chance + 2 standard errors": Trial(estimate.value <= 0.5 + 2 * standard_error),
        }


@dataclass(frozen=True)
class SearchOnNoise:
    """How often `compare` calls the winner of 300 trees better than one tree, when the labels are random."""

    n_rows: int
    positive_share: float
    plan: str = "default"
    kind: str = "false alarms"

    def __str__(self):
        plan = "" if self.plan == "default" else f", {self.plan}"
        return f"a search on noise, {self.n_rows:,} rows, {self.positive_share:.0%} positive{plan}"

    def draw(self, random):
        table = with_noise_labels(self.n_rows, self.positive_share, random)
        seed = int(random.integers(2**31))
        searched = run_job(table, "noise", seed, grid=LARGE_GRID, **PLANS[self.plan])
        single = run_job(table, "noise", seed, **MODELS["depth-4 tree"], **PLANS[self.plan])
        jobs = {"search": searched.out_of_fold, "tree": single.out_of_fold}
        metric = searched.result.estimate.metric
        compared = compare_jobs(jobs, table, metric, CompareRequest(job_ids=list(jobs)), [], Limits(), 1)
        return {metric: Trial(compared.pairs[0].winner == "search")}


@dataclass(frozen=True)
class EqualScores:
    """How often `compare` calls two models different, when they are one score plus equal noise."""

    n_rows: int
    positive_share: float
    kind: str = "false alarms"

    def __str__(self):
        return f"two equal scores, {self.n_rows:,} rows, {self.positive_share:.0%} positive"

    def draw(self, random):
        target, y, predictions = frozen_model(tables.LOANS, "logistic")
        rows, _ = draw_rows(target, y, self.n_rows, self.positive_share, random)
        log_score = np.log(predictions.values[predictions.index[0, rows], target.positive] + 0.001)
        scores = {name: random.normal(log_score) for name in "ab"}
        by_score = {name: {"y_score": noisy.tolist()} for name, noisy in scores.items()}
        by_label = {name: {"y_pred": (noisy > np.log(0.1)).tolist()} for name, noisy in scores.items()}
        trials = {}
        for models in by_score, by_label:
            request = CompareRequest(y_true=(y[rows] == target.positive).tolist(), models=models)
            compared = compare_models(request.models, request, None, Limits(), 1)
            trials[compared.metric] = Trial(compared.pairs[0].winner is not None)
        return trials


SIZES = (100, 500, 3000)
OF_CLASSES = ("accuracy", "f1", "roc_auc", "balanced_accuracy", "mcc", "average_precision", "log_loss")
OF_SEVERAL_CLASSES = ("accuracy", "f1_macro", "roc_auc", "balanced_accuracy", "kappa", "brier")
OF_NUMBERS = ("rmse", "mae", "r2", "median_absolute_error", "mape")
CELLS = [
    *(Job("ordinary", tables.ADULT, n, model) for n in SIZES for model in ("tree", "search")),
    *(Job("ordinary", tables.PRICES, n, "tree") for n in SIZES),
    *(Job("ordinary", tables.PRICES, n, "search") for n in (100, 500)),
    Job("ordinary", tables.ADULT, 500, "logistic"),
    Job("ordinary", tables.WEIGHTED_ADULT, 500, "depth-4 tree"),
    Job("ordinary", tables.CUTS, 100, "search"),
    Job("ordinary", tables.CUTS, 500, "tree"),
    Job("ordinary", tables.PUPILS_ALONE, 500, "linear"),
    *(Job("rare class", tables.LOANS, n, "tree") for n in (100, 500)),
    Job("rare class", tables.LOANS, 500, "search"),
    Job("rare class", tables.LOANS, 500, "search by accuracy", metrics=("accuracy",)),
    Job("rare class", tables.LOANS, 500, "depth-4 tree", metrics=("log_loss", "balanced_accuracy")),
    Job("rare class", tables.POOR_CUTS, 300, "search", metrics=("balanced_accuracy",)),
    Job("log loss", tables.ADULT, 500, "search by log loss", metrics=("log_loss",)),
    Job("groups", tables.PATIENTS, 500, "tree"),
    Job("groups", tables.PUPILS, 500, "search"),
    *(Job("time", tables.FLIGHTS, n, "depth-4 tree") for n in (500, 3000)),
    Job("outliers", tables.WAGES, 500, "search", metrics=("rmse", "mae")),
    Job("outliers", tables.PRICES, 500, "linear", metrics=("rmse", "mae")),
    *(
        Job("other plans", tables.ADULT, 500, "depth-4 tree", plan)
        for plan in ("3 folds", "2 folds", "5 folds x 3", "hold-out", "bootstrap")
    ),
    Job("other plans", tables.PRICES, 40, "depth-4 tree", "leave-one-out"),
    *(Job("other plans", tables.ADULT, 500, "search", plan) for plan in ("hold-out", "test", "nested")),
    *(Job("auto", population, 300, "auto") for population in (tables.ADULT, tables.LOANS, tables.PRICES)),
    *(AutoOnNoise(200, share) for share in (0.5, 0.2)),
    Scoring(tables.ADULT, 100, "logistic", OF_CLASSES),
    *(Scoring(tables.LOANS, n, "logistic", OF_CLASSES, positive_share=0.02) for n in (100, 500)),
    Scoring(tables.CUTS, 100, "depth-4 tree", OF_SEVERAL_CLASSES),
    Scoring(tables.PRICES, 100, "tree", OF_NUMBERS),
    SearchOnNoise(200, 0.5),
    SearchOnNoise(200, 0.2),
    SearchOnNoise(200, 0.5, "hold-out"),
    *(EqualScores(n, 0.02) for n in (100, 500)),
]


def run_cell(cell, seeds):
    """Return, by metric, the share of hits and the mean width as a share of the corrected t's."""
    trials = defaultdict(list)
    for seed in seeds:
        for metric, trial in cell.draw(np.random.default_rng([seed, zlib.crc32(str(cell).encode())])).items():
            trials[metric].append(trial)
    results = {}
    for metric, draws in trials.items():
        hits, widths, corrected_t_widths = np.array(draws, float).T
        both = np.isfinite(widths + corrected_t_widths)
        ratio = widths[both].sum() / corrected_t_widths[both].sum() if both.any() else np.nan
        results[metric] = hits.mean(), ratio
    return results


def shown(share, width):
    return f"{share:.1%}" + ("" if np.isnan(width) else f" ({width:.2f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cells", nargs="?", default="", help="a regular expression for 'kind: cell'")
    parser.add_argument("--draws", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.draws)
    threadpool_limits(1)

    print("| kind | cell | coverage or false alarms (width, as a share of the corrected t's) |")
    by_kind = defaultdict(list)
    for cell in CELLS:
        if re.search(arguments.cells, f"{cell.kind}: {cell}"):
            results = run_cell(cell, seeds)
            figures = ", ".join(f"{metric} {shown(*result)}" for metric, result in results.items())
            print(f"| {cell.kind} | {cell} | {figures} |", flush=True)
            by_kind[cell.kind] += results.values()
    by_kind["all jobs"] = [
        result
        for kind, results in by_kind.items()
        if kind not in ("/metrics", "false alarms")
        for result in results
    ]
    print("\n| kind | figures | mean (width) | lowest | highest |")
    for kind, results in by_kind.items():
        if results:
            shares, widths = np.transpose(results)
            width = np.nanmean(widths) if np.isfinite(widths).any() else np.nan
            extremes = f"{min(shares):.1%} | {max(shares):.1%}"
            print(f"| {kind} | {len(shares)} | {shown(shares.mean(), width)} | {extremes} |")


if __name__ == "__main__":
    main()
