"""The random forest: a 5-fold search with its refit, a grid, held-out scores, and a large stored forest.

The peers get each category as its integer code, which is much faster for them than one-hot columns. Both
sides grow the same number of trees, and try the same number of columns at a node.
"""

import json
import re
import statistics
import subprocess
import tracemalloc
from collections import defaultdict
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn import ensemble
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold

from benchmarks.public_tables import TIMED_TABLES, from_r
from benchmarks.race import duration, report, timed
from foldwise.domain.core.limits import Limits
from foldwise.domain.forest.warm_up import warm_up
from foldwise.domain.learners.codec import encode_model
from foldwise.domain.learners.registry import find_learner
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.spec import TaskSpec
from tests.tables import table_of

# The forest was never profiled on these two.
UNTUNED_TABLES = [
    from_r("modeldata", "mlc_churn", "churn", "classification"),
    from_r("modeldata", "concrete", "compressive_strength", "regression"),
]
TABLES = {table.name: table for table in TIMED_TABLES + UNTUNED_TABLES}
# The number of trees in the single forest and in the grid's larger forest. Large tables get fewer, or the
# peers would take hours.
N_TREES = {
    "Boston": (100, 50),
    "credit-g": (100, 50),
    "concrete": (100, 50),
    "house_prices": (50, 20),
    "mlc_churn": (50, 20),
    "lending_club": (50, 20),
    "adult": (30, 16),
    "diamonds": (10, 6),
    "Fertility": (10, 6),
}
GRID = {"max_depth": [5, 10, 20, None], "min_samples_split": [2, 5, 10]}
# Plain shuffled folds keep a table's dates or subjects from changing the plan.
SPLIT = {"method": "kfold", "k": 5, "group_by": None}


class Peers:
    """Each method gives the mean score of five folds, after a refit on all rows."""

    def __init__(self, table):
        self.is_regression = table.task == "regression"
        self.frame = table.x.assign(y=table.y)
        self.y = table.y
        codes = {name: cells.cat.codes for name, cells in table.x.select_dtypes("category").items()}
        self.x = table.x.assign(**codes).to_numpy(np.float32)
        splitter = (KFold if self.is_regression else StratifiedKFold)(5, shuffle=True, random_state=0)
        self.folds = list(splitter.split(self.x, self.y))

    def forest_of(self, library):
        return library.RandomForestRegressor if self.is_regression else library.RandomForestClassifier

    def scikit_learn(self, n_trees, fold_jobs, forest_jobs):
        return self._cross_validate(self.forest_of(ensemble), self.x, n_trees, fold_jobs, forest_jobs)

    def intel(self, n_trees):
        from sklearnex import ensemble as intel_ensemble

        # Given a missing cell, the extension would hand the fit to scikit-learn.
        return self._cross_validate(self.forest_of(intel_ensemble), np.nan_to_num(self.x), n_trees, 1, -1)

    def ydf(self, n_trees):
        import ydf

        ydf.verbose(0)
        learner = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.REGRESSION if self.is_regression else ydf.Task.CLASSIFICATION,
            num_trees=n_trees,
            max_depth=-1,
            min_examples=1,
            num_candidate_attributes=-1 if self.is_regression else int(np.sqrt(self.x.shape[1])),
            winner_take_all=False,
            compute_oob_performances=False,
        )
        frame = self.frame.astype(dict.fromkeys(self.frame.select_dtypes("category"), str))
        scores = [
            _score(
                self.y[test], learner.train(frame.iloc[train]).predict(frame.iloc[test]), self.is_regression
            )
            for train, test in self.folds
        ]
        learner.train(frame)
        return np.mean(scores)

    def grid_search(self, grid):
        scoring = "neg_root_mean_squared_error" if self.is_regression else "roc_auc"
        search = GridSearchCV(self.forest_of(ensemble)(), grid, scoring=scoring, cv=self.folds, n_jobs=-1)
        return abs(search.fit(self.x, self.y).best_score_)

    def _cross_validate(self, forest, x, n_trees, fold_jobs, forest_jobs):
        one_fold = partial(_score_fold, partial(forest, n_trees, n_jobs=forest_jobs), self.is_regression)
        scores = Parallel(fold_jobs)(delayed(one_fold)(x, self.y, *fold) for fold in self.folds)
        forest(n_trees, n_jobs=-1 if self._is_large else forest_jobs).fit(x, self.y)
        return np.mean(scores)

    @property
    def _is_large(self):
        """On a smaller table, scikit-learn's threads only wait for each other."""
        return self.x.size > 25_000


def _score_fold(new_forest, is_regression, x, y, train, test):
    forest = new_forest().fit(x[train], y[train])
    predicted = forest.predict(x[test]) if is_regression else forest.predict_proba(x[test])[:, 1]
    return _score(y[test], predicted, is_regression)


def _score(y, predicted, is_regression):
    return (root_mean_squared_error if is_regression else roc_auc_score)(y, predicted)


def _search(session, table, **fields):
    """The median of three searches, each of a new upload so that no worker has its columns sorted yet."""
    metric = "rmse" if table.task == "regression" else "roc_auc"
    request = table.request | fields | {"algorithm": "random_forest", "split": SPLIT, "metrics": [metric]}
    laps = []
    for _ in range(3):
        dataset_id = session.upload(table.frame)
        laps.append(timed(partial(session.search, dataset_id=dataset_id, **request)))
        session.delete(dataset_id)
    return statistics.median(lap.seconds for lap in laps), laps[0].answer["best"]["metrics"][metric]["mean"]


def _report_means(work, ratios, targets):
    for peer, target in targets.items():
        lowest = min(ratios[peer], key=ratios[peer].get)
        summary = f"{work}: geometric mean (lowest: {lowest}, {ratios[peer][lowest]:.3g}x)"
        report(summary, "", peer, "", statistics.geometric_mean(ratios[peer].values()), target)


def _start_peers():
    """Import the libraries and start joblib's processes, which is no part of a peer's time."""
    peers = Peers(TABLES["Boston"])
    peers.scikit_learn(2, -1, 1)
    peers.intel(2)
    peers.ydf(2)


def forest_folds(session):
    _start_peers()
    targets = {"scikit-learn, best thread setting": "6x", "the faster of Intel's extension and YDF": "2x"}
    ratios = defaultdict(dict)
    auc_gains, rmse_ratios = [], []
    for name, (n_trees, _) in N_TREES.items():
        table = TABLES[name]
        peers = Peers(table)
        seconds, score = _search(session, table, params={"n_estimators": n_trees})
        scikit_learn = min(timed(partial(peers.scikit_learn, n_trees, *jobs)) for jobs in [(-1, 1), (1, -1)])
        others = min(timed(partial(run, n_trees)) for run in (peers.intel, peers.ydf))
        work = f"5-fold forest of {n_trees} trees and its refit, {name}"
        for (peer, target), lap in zip(targets.items(), (scikit_learn, others), strict=True):
            ratios[peer][name] = lap.seconds / seconds
            report(work, duration(seconds), peer, duration(lap.seconds), ratios[peer][name], target)
        if peers.is_regression:
            rmse_ratios.append(score / scikit_learn.answer)
        else:
            auc_gains.append(score - scikit_learn.answer)
    _report_means("5-fold forest and its refit", ratios, targets)
    levels = f"AUC {np.mean(auc_gains):+.4f}, RMSE {np.mean(rmse_ratios) - 1:+.1%}"
    print(f"| the forests' mean held-out score | {levels} | scikit-learn | | | -0.005, +2% |")


def forest_grid(session):
    _start_peers()
    peer = "`GridSearchCV(n_jobs=-1)`"
    ratios = {}
    for name, (_, n_trees) in N_TREES.items():
        grid = GRID | {"n_estimators": [n_trees // 2, n_trees]}
        seconds, _ = _search(session, TABLES[name], grid=grid)
        lap = timed(partial(Peers(TABLES[name]).grid_search, grid))
        ratios[name] = lap.seconds / seconds
        work = f"grid of 24 forests of up to {n_trees} trees, {name}"
        report(work, duration(seconds), peer, duration(lap.seconds), ratios[name], "50x")
    _report_means("grid of 24 forests", {peer: ratios}, {peer: "50x"})


def large_forest(session):
    adult = TABLES["adult"]
    request = adult.request | {"dataset_id": session.upload(adult.frame)}
    params = {"n_estimators": 500}
    forest = session.post("/models?wait=600", algorithm="random_forest", params=params, **request)
    tree = session.post("/models?wait=600", algorithm="cart", **request)
    row = json.loads(adult.frame[request["features"]].iloc[0].to_json())
    forest_rate, tree_rate = (_rows_per_second(session, model["id"], row) for model in (forest, tree))
    work = "single rows from 500 trees on adult"
    report(
        work, f"{forest_rate:,.0f}/s", "our own tree", f"{tree_rate:,.0f}/s", forest_rate / tree_rate, "0.33x"
    )

    exported = session.client.get(f"/models/{forest['id']}/export", timeout=600).raise_for_status().content
    headers = {"Content-Type": "application/json"}
    session.client.post("/models/import", content=exported, headers=headers, timeout=600).raise_for_status()
    stored, working = _stored_and_working_bytes(adult, params)
    table_bytes = adult.frame.size * 8
    sizes = f"{stored / 1e6:.0f} MB stored, {len(exported) / 1e6:.0f} MB exported"
    print(f"| 500 trees on adult | {sizes} | | | | under 100 MB stored |")
    work = "memory to grow them on two threads, beside the model"
    report(
        work,
        f"{working / 1e6:.1f} MB",
        "the table",
        f"{table_bytes / 1e6:.1f} MB",
        working / table_bytes,
        "at most 5x",
    )


def _rows_per_second(session, model_id, row):
    script = session.folder / "post.lua"
    body = json.dumps({"rows": [row]})
    script.write_text(
        f'wrk.method = "POST"\nwrk.body = [[{body}]]\nwrk.headers["Content-Type"] = "application/json"\n'
    )
    path = f"/models/{model_id}/predict"
    session.post(path, rows=[row])
    command = ["wrk", "-t1", "-c16", "-d3s", "-s", script, session.server.url + path]
    printed = subprocess.run(command, capture_output=True, text=True).stdout
    assert "Non-2xx" not in printed and "Socket errors" not in printed, printed
    return float(re.search(r"Requests/sec:\s+(\S+)", printed)[1])


def _stored_and_working_bytes(public_table, params):
    """Fit in this process. All that is allocated counts, whether or not it is ever touched."""
    frame = public_table.frame
    table = table_of(frame.astype(dict.fromkeys(frame.select_dtypes("category"), object)))
    task = build_task(table, TaskSpec(dataset_id="", **public_table.request), Limits())
    learner = find_learner("random_forest")
    warm_up()
    tracemalloc.start()
    model = learner.fit(task, task.rows, learner.resolve(params, task, Limits()), threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # The model's arrays grow in place, and reserve room that they never write to.
    reserved = sum(_owner(array).__alloc__() for array in model.forest[:3])
    return len(encode_model(model)), peak - reserved


def _owner(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return array.obj


BENCHMARKS = [forest_folds, forest_grid, large_forest]
