"""Is `auto` as accurate as FLAML, and right about its score? `python -m benchmarks.auto_accuracy`

A quarter of each table is held out. `auto` learns from the rest over HTTP. FLAML then gets three times the
wall time that `auto` took, on all cores, and LightGBM runs with its defaults. Run it on an idle machine.

`auto` is level with a peer if its held-out AUC is at most 0.005 lower, or its RMSE at most 2% higher.
The portfolio was not tuned on any of these tables.
"""

import argparse
import warnings

import numpy as np
from flaml import AutoML
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split

from benchmarks.public_tables import CREDIT_G, HOUSE_PRICES, from_file, from_r
from benchmarks.race import timed
from benchmarks.session import warm_session
from foldwise.domain.core.figures import number, span

TABLES = [
    CREDIT_G,
    from_file("segment", "class", "classification"),
    from_r("modeldata", "credit_data", "Status", "classification"),
    from_r("modeldata", "mlc_churn", "churn", "classification"),
    from_r("modeldata", "lending_club", "Class", "classification"),
    from_file("adult", "income", "classification", "?"),
    from_r("modeldata", "concrete", "compressive_strength", "regression"),
    HOUSE_PRICES,
    from_r("AER", "CPS1988", "wage", "regression"),
    from_r("ggplot2", "diamonds", "price", "regression"),
]
AUC_MARGIN = 0.005
RMSE_MARGIN = 0.02
FLAML_TIME_FACTOR = 3


def score(table, y, predicted):
    if table.task == "regression":
        return root_mean_squared_error(y, predicted)
    if predicted.shape[1] == 2:
        return roc_auc_score(y, predicted[:, 1])
    return roc_auc_score(y, predicted, multi_class="ovr")


def is_level(table, ours, theirs):
    return ours <= theirs * (1 + RMSE_MARGIN) if table.task == "regression" else ours >= theirs - AUC_MARGIN


def peer_predictions(table, model, x):
    return model.predict(x) if table.task == "regression" else model.predict_proba(x)


def run_auto(session, table, train, test):
    """Give the seconds, the result, and the predictions for the held-out rows."""
    metric = "rmse" if table.task == "regression" else "roc_auc"
    train_id, test_id = (session.upload(table.frame.iloc[rows]) for rows in (train, test))
    seconds, result = timed(
        lambda: session.search(dataset_id=train_id, algorithm="auto", metrics=[metric], **table.request)
    )
    answer = session.post(f"/models/{result['model_id']}/predict", dataset_id=test_id)
    return seconds, result, np.array(answer["predictions" if table.task == "regression" else "probabilities"])


def fit_flaml(table, x, y, seconds, seed):
    metric = "rmse" if table.task == "regression" else "roc_auc" if y.max() == 1 else "roc_auc_ovr"
    flaml = AutoML()
    flaml.fit(x, y, task=table.task, metric=metric, time_budget=seconds, seed=seed, verbose=0)
    return flaml


def compare(session, table, seed):
    """Print one row, and give whether `auto` is level with FLAML and with LightGBM."""
    x, y = table.x, table.y
    strata = None if table.task == "regression" else y
    train, test = train_test_split(np.arange(len(y)), test_size=0.25, random_state=seed, stratify=strata)
    seconds, result, predicted = run_auto(session, table, train, test)
    ours = score(table, y[test], predicted)
    flaml = fit_flaml(table, x.iloc[train], y[train], FLAML_TIME_FACTOR * seconds, seed)
    lightgbm = (LGBMRegressor if table.task == "regression" else LGBMClassifier)(verbose=-1, n_jobs=1)
    lightgbm.fit(x.iloc[train], y[train])
    peers = [score(table, y[test], peer_predictions(table, peer, x.iloc[test])) for peer in (flaml, lightgbm)]
    levels = [is_level(table, ours, theirs) for theirs in peers]
    estimate = result["estimate"]
    cells = [
        f"{table.name}, {len(y):,} rows",
        estimate["metric"],
        f"{seconds:.1f}",
        result["leaderboard"][0]["algorithm"],
        f"{number(estimate['value'])} ({span(estimate['ci'])})",
        number(ours, 4),
        *(
            number(theirs, 4) + ("" if level else " (better)")
            for theirs, level in zip(peers, levels, strict=True)
        ),
    ]
    print("|", " | ".join(cells), "|", flush=True)
    return levels


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help="default: all ten")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = [table for table in TABLES if table.name in arguments.tables or not arguments.tables]
    print(
        "| table | metric | seconds | winner | its estimate | held out | FLAML | LightGBM |\n"
        + "| --- " * 8
        + "|"
    )
    with warm_session() as session:
        with_flaml, with_lightgbm = np.sum(
            [compare(session, table, arguments.seed) for table in tables], axis=0
        )
    print(f"\nOf {len(tables)} tables, auto is at least level with FLAML on {with_flaml} (target: 8 of 10),")
    print(f"and with default LightGBM on {with_lightgbm} (target: 9 of 10).")


if __name__ == "__main__":
    main()
