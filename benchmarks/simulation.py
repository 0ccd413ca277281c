"""Do intervals, comparisons and the bias correction keep their word? `python -m benchmarks.simulation`

Each run draws a new table from a known process, so the truth can be measured on 20,000 further rows. The runs
call the functions behind /cv-jobs and /metrics/compare in process, with seeds 0, 1, 2 and so on.
"""

import sys
from functools import cache, partial
from multiprocessing import Pool

import numpy as np
from threadpoolctl import threadpool_limits

from foldwise.domain.core.limits import Limits
from foldwise.domain.core.table import Column, Table
from foldwise.domain.evaluation.estimates.comparison import compare_jobs
from foldwise.domain.evaluation.request import SearchRequest
from foldwise.domain.evaluation.search.run import run_search
from foldwise.domain.evaluation.search.study import plan_study, pose_task
from foldwise.domain.metrics.inputs.requests import CompareRequest
from foldwise.domain.metrics.registry import find_metric
from foldwise.domain.metrics.scoring import score
from foldwise.domain.trees.prediction.predict import predict

N_ROWS = 300
GRID = {"max_depth": [1, 2, 3, 5, 8], "min_samples_leaf": [1, 5, 15]}
ONE_TREE = {"params": {"max_depth": 3}}
TEN_FOLD, REPEATED = {"split": {"k": 10}}, {"split": {"k": 5, "repeats": 3}}


class InProcess:
    threads = 1

    def __init__(self, task):
        self.task = task

    def map(self, work, units):
        return (work(self.task, unit) for unit in units)

    def report(self, done, total):
        pass


def draw(seed, n_rows=N_ROWS, kind="classes"):
    """Columns a, b, c and d, e, f say exactly as much about y."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((6, n_rows))
    y = np.array([1, 0.5, 0, 1, 0.5, 0]) @ x + random.standard_normal(n_rows)
    if kind == "noise":
        # Half and half, or guessing this table's larger class would already beat chance.
        y = random.permutation(n_rows) % 2
    cells = zip("abcdefy", [*x, y if kind == "numbers" else (y > 0).astype(float)], strict=True)
    return Table(tuple(Column(name, "numeric", values) for name, values in cells), n_rows)


@cache
def population(kind):
    return draw(2**31, 20_000, kind)


def search(table, seed, metric="accuracy", **fields):
    request = SearchRequest(dataset_id="simulated", target="y", seed=seed, metrics=[metric], **fields)
    task = pose_task(table, request, None, Limits())
    return run_search(plan_study(table, task, None, Limits()), InProcess(task))


def covers(fields, metric, seed):
    """The truth is how the tree that the job delivers does on new rows."""
    kind = "numbers" if metric == "rmse" else "classes"
    searched, rows = search(draw(seed, kind=kind), seed, metric, **fields), population(kind)
    tree = searched.tree
    truth = score(
        [find_metric(metric)], tree.target, rows.column("y").values, predict(tree, rows), None
    ).item()
    low, high = searched.result.estimate.ci
    return low <= truth <= high, high - low


def finds_a_difference(fields, seed):
    """Between two equally good sets of features, and between one of them and a poorer set."""
    table = draw(seed)
    jobs = {
        side: search(table, seed, features=list(side), **ONE_TREE, **fields).out_of_fold
        for side in ("abc", "def", "ef")
    }

    def differs(rival):
        pair = {side: jobs[side] for side in ("abc", rival)}
        compared = compare_jobs(pair, table, "accuracy", CompareRequest(job_ids=list(pair)), [], Limits(), 1)
        return compared.pairs[0].winner is not None

    return differs("def"), differs("ef")


def on_noise(fields, seed):
    result = search(draw(seed, kind="noise"), seed, grid=GRID, **fields).result
    return result.best.metrics["accuracy"].mean, result.estimate.value


def main(n_runs=2000):
    plans = {
        "10-fold": TEN_FOLD,
        "5-fold, 3 repeats": REPEATED,
        "2-fold, 5 repeats": {"split": {"k": 2, "repeats": 5}},
        "hold-out": {"split": {"method": "holdout"}},
        "bootstrap, 15 samples": {"split": {"method": "bootstrap", "repeats": 15}},
    }
    nested = {"split": {"k": 3}, "nested": {"k": 3}}
    with Pool(initializer=threadpool_limits, initargs=[1]) as pool:

        def runs(experiment, *arguments):
            return np.array(pool.map(partial(experiment, *arguments), range(n_runs)))

        print("| plan | one tree | a search | RMSE | width | false alarms | found |")
        for name, plan in plans.items():
            cases = (ONE_TREE, "accuracy"), ({"grid": GRID}, "accuracy"), (ONE_TREE, "rmse")
            covered, widths = np.transpose(
                [runs(covers, plan | model, metric).mean(axis=0) for model, metric in cases]
            )
            alarms = runs(finds_a_difference, plan).mean(axis=0)
            cells = [*map("{:.1%}".format, covered), f"{widths[0]:.2f}", *map("{:.1%}".format, alarms)]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
        print("\n| plan | `best` | `estimate` | its standard error | optimism removed |")
        for name, plan in (plans | {"nested, 3 x 3 folds": nested}).items():
            best, estimate = runs(on_noise, plan).T
            error, removed = estimate.std() / n_runs**0.5, (best - estimate).mean() / (best.mean() - 0.5)
            print(
                f"| {name} | {best.mean():.4f} | {estimate.mean():.4f} | {error:.4f} | {removed:.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
