"""Do the gate, drift and change keep their false alarms at 5% or less? `python -m benchmarks.decisions`

As in simulation.py, a large public table is the population, and each draw samples a user's table from it.
"""

import argparse
import re
import zlib
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import populations as tables
from benchmarks.populations import Population
from benchmarks.simulation import run_job
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.row_keys import group_codes
from foldwise.domain.core.table import Column, Table, columns_at
from foldwise.domain.evaluation.estimates.comparison import compare_jobs
from foldwise.domain.inspection.change import change_since
from foldwise.domain.inspection.model_drift import DriftRows, model_drift, prediction_cells
from foldwise.domain.metrics.compare.arrays import compare_models
from foldwise.domain.metrics.inputs.requests import CompareRequest
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.registry import find_metric
from foldwise.domain.metrics.sample import Sample
from foldwise.domain.metrics.scoring import score
from foldwise.domain.metrics.tallies import Tallies

MODELS = {
    "tree": {},
    "depth-2 tree": {"params": {"max_depth": 2}},
    "depth-4 tree": {"params": {"max_depth": 4}},
    "depth-6 tree": {"params": {"max_depth": 6}},
    "logistic": {"algorithm": "logistic_regression"},
    "forest": {"algorithm": "random_forest", "params": {"n_estimators": 10}},
}


def true_score(metric, model, table):
    y = table.column(model.target.name).values
    return score([find_metric(metric)], model.target, y, model.predict(table), None)[0, 0]


def worse_by(metric, scores):
    """Return the better model's name, and by how much the other is worse."""
    best = (max if find_metric(metric).higher_is_better else min)(scores, key=scores.get)
    return best, float(np.ptp(list(scores.values())))


@cache
def frozen_pair(population, names, metric, threshold):
    """Fit two models on 2,000 rows. Return their outputs on the other rows, the champion and the true gap."""
    seen, unseen = population.draw(2000, np.random.default_rng(0))
    columns, scores = [replace(unseen.column(population.target), name="y")], {}
    for name in names:
        fields = MODELS[name] | {"split": {"method": "holdout"}, "threshold": threshold}
        model = run_job(seen, population.target, 0, **fields).model
        scores[name] = true_score(metric, model, unseen)
        predictions = model.predict(unseen)
        columns.append(
            Column(name, "numeric", predictions.values[predictions.index[0], model.target.positive or 0])
        )
    return Table(tuple(columns), unseen.n_rows), model.target, *worse_by(metric, scores)


@dataclass(frozen=True)
class GateOnRows:
    """The margin is the true gap between two fixed models, so a pass is an error."""

    population: Population
    n_rows: int
    metric: str
    models: tuple[str, str]
    threshold: float | None = None

    def __str__(self):
        return (
            f"gate: {self.population.name}, {self.n_rows:,} rows, {self.metric}, {' and '.join(self.models)}"
        )

    def draw(self, random):
        table, target, champion, gap = frozen_pair(self.population, self.models, self.metric, self.threshold)
        while True:
            rows = random.choice(table.n_rows, self.n_rows).astype(np.int32)
            if (
                not target.classes
                or np.bincount(table.column("y").values[rows].astype(int), minlength=2).min() > 1
            ):
                break
        request = CompareRequest(
            y_true="y",
            models={name: {"y_score" if target.classes else "y_pred": name} for name in self.models},
            positive_label=target.classes[target.positive] if target.classes else None,
            threshold=self.threshold,
            metric=self.metric,
            champion=champion,
            margin=gap,
        )
        drawn = Table(columns_at(table.columns, rows), self.n_rows)
        return {"passed": compare_models(request.models, request, drawn, Limits(), 1).passed}


@dataclass(frozen=True)
class GateOnJobs:
    """The margin is the true gap between the two models that the jobs deliver."""

    population: Population
    n_rows: int
    metric: str
    models: tuple[str, str]

    def __str__(self):
        return f"gate on jobs: {self.population.name}, {self.n_rows:,} rows, {self.metric}"

    def draw(self, random):
        seen, unseen = self.population.draw(self.n_rows, random)
        target = self.population.target
        jobs = {name: run_job(seen, target, 0, metrics=[self.metric], **MODELS[name]) for name in self.models}
        scores = {name: true_score(self.metric, job.model, unseen) for name, job in jobs.items()}
        records = {name: job.out_of_fold for name, job in jobs.items()}
        champion, gap = worse_by(self.metric, scores)
        request = CompareRequest(job_ids=list(jobs), champion=champion, margin=gap)
        return {"passed": compare_jobs(records, seen, self.metric, request, [], Limits(), 1).passed}


@dataclass(frozen=True)
class NextMonth:
    """The new rows come from the same population as the training rows, so any finding is an error."""

    population: Population
    n_train: int
    n_new: int
    model: str

    def __str__(self):
        return (
            f"next month: {self.population.name}, {self.model}, {self.n_train:,} rows and {self.n_new:,} new"
        )

    def draw(self, random):
        population = self.population
        seen, unseen = population.draw(self.n_train, random)
        group_by = population.fields.get("split", {}).get("group_by")
        units = unseen.column(group_by).values if group_by else np.arange(unseen.n_rows)
        distinct = np.unique(units)
        chosen = random.choice(distinct, round(self.n_new * len(distinct) / unseen.n_rows), replace=False)
        rows = np.flatnonzero(np.isin(units, chosen)).astype(np.int32)
        new = Table(columns_at(unseen.columns, rows), len(rows))
        job = run_job(seen, population.target, 0, split={"k": 5, "group_by": group_by}, **MODELS[self.model])
        model, record = job.model, job.out_of_fold

        def with_groups(table):
            inputs = Table(tuple(table.column(feature.name) for feature in model.features), table.n_rows)
            every_row = np.arange(table.n_rows, dtype=np.int32)
            return DriftRows(inputs, table, group_by and group_codes(table.column(group_by), every_row))

        held_out = prediction_cells(model.target, record.predictions, record.fold_index.groups(seen))
        current = with_groups(new)
        features, predictions = model_drift(model, with_groups(seen), current, lambda: held_out)
        outcomes = Outcomes(model.target, new.column(population.target).values, model.predict(new))
        estimate = job.result.estimate
        sample = Sample(Tallies(outcomes, None), current.groups)
        change = change_since(estimate, find_metric(estimate.metric), sample)
        return {
            "drifted": any(one.drifted for one in (*features, predictions)),
            "changed": change is not None and change.verdict != "no_clear_change",
        }


TREES = ("depth-4 tree", "depth-6 tree")
UNLIKE = ("logistic", "depth-4 tree")
CELLS = [
    *(GateOnRows(tables.ADULT, n, "accuracy", TREES) for n in (100, 1000)),
    *(GateOnRows(tables.ADULT, n, "roc_auc", UNLIKE) for n in (100, 1000)),
    *(GateOnRows(tables.ADULT, n, "f1", TREES) for n in (100, 1000)),
    *(GateOnRows(tables.ADULT, 500, metric, UNLIKE) for metric in ("log_loss", "brier_score")),
    *(GateOnRows(tables.LOANS, n, "roc_auc", UNLIKE) for n in (100, 1000)),
    *(GateOnRows(tables.LOANS, n, "balanced_accuracy", TREES, 0.1) for n in (100, 500)),
    *(GateOnRows(tables.PRICES, n, "rmse", TREES) for n in (100, 1000)),
    *(GateOnRows(tables.WAGES, 500, metric, TREES) for metric in ("rmse", "mae")),
    GateOnRows(tables.LOANS, 500, "average_precision", UNLIKE),
    GateOnJobs(tables.ADULT, 500, "roc_auc", ("depth-2 tree", "depth-4 tree")),
    GateOnJobs(tables.LOANS, 500, "roc_auc", ("depth-2 tree", "depth-4 tree")),
    GateOnJobs(tables.PRICES, 500, "rmse", TREES),
    GateOnJobs(tables.WAGES, 500, "rmse", TREES),
    NextMonth(tables.ADULT, 2000, 50, "depth-4 tree"),
    NextMonth(tables.ADULT, 2000, 2000, "tree"),
    NextMonth(tables.ADULT, 200, 5000, "depth-4 tree"),
    NextMonth(tables.LOANS, 1000, 1000, "forest"),
    NextMonth(tables.PRICES, 1000, 1000, "tree"),
    NextMonth(tables.PATIENTS, 1000, 1000, "depth-4 tree"),
    NextMonth(tables.PUPILS, 1000, 1000, "depth-4 tree"),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cells", nargs="?", default="", help="a regular expression for the cells to run")
    parser.add_argument("--draws", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.draws)
    threadpool_limits(1)
    print("| cell | errors |")
    for cell in CELLS:
        if re.search(arguments.cells, str(cell)):
            draws = [
                cell.draw(np.random.default_rng([seed, zlib.crc32(str(cell).encode())])) for seed in seeds
            ]
            shares = ", ".join(f"{name} {np.mean([draw[name] for draw in draws]):.1%}" for name in draws[0])
            print(f"| {cell} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
