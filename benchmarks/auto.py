"""The speed of a LightGBM grid and of `auto`. Their accuracy is measured by `benchmarks.auto_accuracy`."""

import statistics

from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold

from benchmarks.public_tables import CREDIT_G, HOUSE_PRICES, TIMED_TABLES
from benchmarks.pycaret_peer import compare_models
from benchmarks.race import duration, report, timed
from benchmarks.session import DATA

GRID = {"n_estimators": [50, 100, 200, 400], "num_leaves": [7, 15, 31]}
# On a larger table both sides take half the rounds, to keep the benchmark short.
MAX_ROWS_FOR_WHOLE_GRID = 100_000
HALF_GRID = GRID | {"n_estimators": [25, 50, 100, 200]}
# The threads of GridSearchCV, and those of each fit.
THREAD_SETTINGS = {"a fit on each core": (-1, 1), "all cores in each fit": (1, -1)}
# The peer's thread settings are first raced on this part of the grid, and only the faster runs the whole.
PROBE = {"n_estimators": [50], "num_leaves": [15, 31]}


def grid_search(table, grid, n_jobs, lightgbm_jobs):
    is_regression = table.task == "regression"
    model = (LGBMRegressor if is_regression else LGBMClassifier)(
        n_jobs=lightgbm_jobs, random_state=0, verbose=-1
    )
    folds = (KFold if is_regression else StratifiedKFold)(5, shuffle=True, random_state=0)
    scoring = "neg_root_mean_squared_error" if is_regression else "roc_auc"
    search = GridSearchCV(model, grid, cv=folds, scoring=scoring, n_jobs=n_jobs)
    x, y = table.x, table.y
    return timed(lambda: abs(search.fit(x, y).best_score_))


def our_search(session, table, grid):
    metric = "rmse" if table.task == "regression" else "roc_auc"
    split = {"method": "kfold", "k": 5, "group_by": None, "stratify": table.task != "regression"}
    request = {"algorithm": "lightgbm", "grid": grid, "split": split, "metrics": [metric], **table.request}
    dataset_id = session.upload(table.frame)
    return timed(lambda: session.search(dataset_id=dataset_id, **request)["best"]["metrics"][metric]["mean"])


def lightgbm_grid(session, tables=TIMED_TABLES):
    # This starts the peer's worker processes.
    grid_search(tables[0], PROBE, -1, 1)
    ratios = []
    for table in tables:
        grid = GRID if len(table.frame) <= MAX_ROWS_FOR_WHOLE_GRID else HALF_GRID
        ours = our_search(session, table, grid)
        probes = {
            name: grid_search(table, PROBE, *threads).seconds for name, threads in THREAD_SETTINGS.items()
        }
        setting = min(probes, key=probes.get)
        theirs = grid_search(table, grid, *THREAD_SETTINGS[setting])
        assert abs(ours.answer - theirs.answer) <= 0.01 * theirs.answer, (table.name, ours, theirs)
        ratios.append(theirs.seconds / ours.seconds)
        work = f"LightGBM grid of 4 x 3 on {table.name}, {len(table.frame):,} rows"
        peer = f"`GridSearchCV`, {setting}"
        report(work, duration(ours.seconds), peer, duration(theirs.seconds), ratios[-1], "1x")
    report("LightGBM grid, geometric mean", "", "`GridSearchCV`", "", statistics.geometric_mean(ratios), "2x")


def auto_against_pycaret(session):
    for table in CREDIT_G, HOUSE_PRICES:
        seconds, _ = session.search_afresh(table.name, target=table.target, algorithm="auto")
        theirs = compare_models(DATA / f"{table.name}.csv", table.target, table.task, seed=0)
        peer = "PyCaret 3.3.2's `compare_models`"
        ratio = theirs.seconds / seconds
        report(f"`auto` on {table.name}", duration(seconds), peer, duration(theirs.seconds), ratio, "10x")


BENCHMARKS = [lightgbm_grid, auto_against_pycaret]
