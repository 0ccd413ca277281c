"""Every route and option on tables of awkward shapes: `python -m benchmarks.routes [shape ...]`.

Each cell is one call's milliseconds through HTTP, or its status where it is refused. The last rows are
scikit-learn on the same table, with categories as ordinal codes, the fastest way that it can take them.
Only a table's first tree pays for sorting its columns.
"""

import sys
from functools import partial

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, export_graphviz, export_text

from benchmarks.race import timed
from benchmarks.session import noisy_table, warm_session

N_ROWS = 30_000
# Leave-one-out fits a tree for each row, so it gets only the first rows of each table.
FEW_ROWS = 200


def with_categories(frame, n_categories):
    codes = np.random.default_rng(1).integers(n_categories, size=len(frame))
    return frame.assign(x19=[f"c{code}" for code in codes])


def half_missing(frame):
    holes = np.random.default_rng(2).random(frame.shape) < 0.5
    holes[:, -1] = False
    return frame.mask(holes)


def mixed(n_rows):
    return with_categories(noisy_table(n_rows, seed=0), 8)


SHAPES = {
    "small": lambda: mixed(300),
    "large": lambda: mixed(N_ROWS),
    "larger": lambda: mixed(10 * N_ROWS),
    "wide": lambda: noisy_table(500, seed=0, n_features=5_000),
    "classes": lambda: mixed(N_ROWS).pipe(
        lambda t: t.assign(y=(t.x0 + t.x1 / 4).rank(pct=True).mul(99.99).astype(int))
    ),
    "categories": lambda: with_categories(mixed(N_ROWS), 10_000),
    "missing": lambda: half_missing(mixed(N_ROWS)),
    "sorted": lambda: mixed(N_ROWS).sort_values("x0"),
}
TREES = {
    "cart": {},
    "id3": {"algorithm": "id3"},
    "c45": {"algorithm": "c45"},
    **{
        f"cart, {name}": {"params": {"pruning": name}}
        for name in ("error_based", "reduced_error", "chi_square")
    },
    "cart, alpha by inner CV": {"params": {"ccp_alpha": "cv"}},
    "cart, surrogates": {"params": {"missing": "surrogate"}},
    "cart, 32 quantiles": {"params": {"quantiles": 32}},
    "cart, 64 leaves": {"params": {"max_leaf_nodes": 64}},
    "cart, regression": {"target": "x0"},
}
DEPTHS = {"grid": {"max_depth": [2, 4, 8]}}
SEARCHES = {
    "5-fold": {"split": {"k": 5}},
    "hold-out search": {"split": {"method": "holdout"}, **DEPTHS},
    "bootstrap x 5": {"split": {"method": "bootstrap", "repeats": 5}, **DEPTHS},
    "time series": {"split": {"method": "time_series"}, **DEPTHS},
    "groups": {"split": {"k": 5, "group_by": "part"}, **DEPTHS},
    "predefined": {"split": {"method": "predefined", "fold_column": "part"}, **DEPTHS},
    "logistic regression, hold-out": {"split": {"method": "holdout"}, "algorithm": "logistic_regression"},
    "nested, 3 x 3": {"split": {"k": 3}, "nested": {"k": 3}, **DEPTHS},
    "curve, bias, variance": {
        "split": {"k": 3},
        "learning_curve": True,
        "bias_variance": {"rounds": 5},
        **DEPTHS,
    },
}


def our_calls(client, dataset_id, few_id):
    """Yields each call's name and answer."""
    learning, dataset = (
        {"dataset_id": dataset_id, "target": "y", "exclude": ["part", "score", "truth"]},
        f"/datasets/{dataset_id}",
    )
    for path in (
        "rows",
        "export?format=csv",
        "export?format=parquet",
        "feature-scores?target=y&task=classification",
    ):
        yield f"dataset {path.partition('?target')[0]}", client.get(f"{dataset}/{path}")
    classifying = learning | {"task": "classification"}
    yield "split", (split := client.post("/splits", json={"dataset_id": dataset_id, "k": 5}))
    yield "split export", client.get(f"{split.headers['location']}/export")
    for name, fields in TREES.items():
        yield (
            name,
            client.post("/trees?wait=600", json=(learning if "target" in fields else classifying) | fields),
        )
    tree = client.post("/trees?wait=600", json=classifying | {"split_id": split.json()["id"], "fold": 0})
    tree = tree.headers["location"]
    exports = [f"export?format={format}" for format in ("json", "text", "rules", "dot", "sql", "python")]
    for path in (
        "nodes",
        "nodes/0/splits",
        "pruning-path",
        "importances",
        *exports,
        "plot.svg",
        "plot.png",
        "importance.svg",
        "pruning-path.svg",
    ):
        yield f"tree {path}", client.get(f"{tree}/{path}")
    yield "tree import", client.post("/trees/import", content=client.get(f"{tree}/{exports[0]}").content)
    for path in ("predict", "predict?explain=true", "evaluate"):
        yield f"tree {path}", client.post(f"{tree}/{path}", json={"dataset_id": dataset_id})
    search = partial(client.post, "/cv-jobs?wait=600")
    yield (
        "leave-one-out",
        search(json=classifying | {"dataset_id": few_id, "split": {"method": "leave_one_out"}}),
    )
    names = [
        metric["name"]
        for metric in client.get("/metrics").json()["items"]
        if metric["task"] == "classification" and not metric["two_classes_only"]
    ]
    yield "5-fold, every metric", search(json=classifying | SEARCHES["5-fold"] | {"metrics": names})
    for name, fields in SEARCHES.items():
        yield name, (job := search(json=classifying | fields))
    job = job.headers["location"]
    plots = [
        f"plots/{name}.svg" for name in ("roc", "pr", "confusion", "grid", "importance", "learning-curve")
    ]
    for path in ("candidates", "predictions?format=csv", *plots, "report"):
        yield f"job {path}", client.get(f"{job}/{path}")
    yield "job predict", client.post(f"{job}/predict", json={"dataset_id": dataset_id})
    yield from metrics_calls(client, dataset_id)


def metrics_calls(client, dataset_id):
    stored = {"dataset_id": dataset_id}
    scored = stored | {"y_true": "truth", "y_score": "score"}
    requests = {
        "classification": scored | {"ci": {}},
        "regression": stored | {"y_true": "truth", "y_pred": "score", "ci": {}},
        **dict.fromkeys(("roc", "pr", "cost-curve", "calibration"), scored),
        "compare": stored
        | {"y_true": "truth", "models": {"a": {"y_score": "score"}, "b": {"y_score": "part"}}},
    }
    for path, request in requests.items():
        yield f"metrics {path}", client.post(f"/metrics/{path}", json=request)


def with_aids(frame):
    """Columns that are no features: five parts, and a model's scores beside the truth."""
    random = np.random.default_rng(3)
    score = random.random(len(frame))
    return frame.assign(
        part=np.arange(len(frame)) % 5, score=score, truth=(random.random(len(frame)) < score) * 1
    )


def peer_calls(frame):
    x = frame.drop(columns="y").apply(lambda cells: cells.factorize()[0] if cells.dtype == "str" else cells)
    x, y, tree = x.to_numpy(np.float32), frame["y"].to_numpy(), DecisionTreeClassifier(random_state=0)
    held_out = len(y) // 5
    yield "scikit-learn: tree", lambda: tree.fit(x, y)
    yield (
        "scikit-learn: importances",
        lambda: permutation_importance(tree, x[:held_out], y[:held_out], n_jobs=-1),
    )
    yield "scikit-learn: predict", lambda: tree.predict_proba(x)
    yield "scikit-learn: export_text", lambda: export_text(tree, max_depth=len(y))
    yield "scikit-learn: export_graphviz", lambda: export_graphviz(tree)
    coding = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    yield (
        "scikit-learn: logistic regression, hold-out",
        lambda: cross_validate(
            make_pipeline(coding, LogisticRegression()),
            frame.drop(columns="y"),
            y,
            cv=ShuffleSplit(1, test_size=0.2, random_state=0),
        ),
    )
    yield (
        "scikit-learn: leave-one-out",
        lambda: cross_validate(tree, x[:FEW_ROWS], y[:FEW_ROWS], cv=LeaveOneOut(), n_jobs=-1),
    )
    yield (
        "scikit-learn: 5-fold",
        lambda: cross_validate(tree, x, y, cv=KFold(5, shuffle=True, random_state=0), n_jobs=-1),
    )


def main(shapes):
    cells = {}
    # Starts the peer's pool of processes.
    cross_validate(DecisionTreeClassifier(), np.eye(4), [0, 1, 0, 1], cv=2, n_jobs=-1)
    with warm_session() as session:
        # The first pass loads kernels, fonts and modules, and is not shown.
        for shape in ("small", *shapes):
            frame = SHAPES[shape]()
            for name, answer in our_calls(
                session.client, session.upload(with_aids(frame)), session.upload(with_aids(frame)[:FEW_ROWS])
            ):
                assert answer.status_code < 500 and b'"status":"failed"' not in answer.content[:200], (
                    answer.text
                )
                milliseconds = f"{answer.elapsed.total_seconds() * 1000:,.0f}"
                cells.setdefault(name, []).append(
                    milliseconds if answer.is_success else f"({answer.status_code})"
                )
            for name, work in peer_calls(frame):
                cells.setdefault(name, []).append(f"{timed(work).seconds * 1000:,.0f}")
    for name, row in {"call": shapes, "---": ["---"] * len(shapes), **cells}.items():
        print(f"| {name} | {' | '.join(row[-len(shapes) :])} |")


if __name__ == "__main__":
    main(sys.argv[1:] or list(SHAPES))
