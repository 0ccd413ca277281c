"""One tree. Every round has a new dataset, so that loading it and ranking its columns count."""

import os
import subprocess
from functools import lru_cache, partial
from pathlib import Path

import lightgbm
import xgboost
import ydf
from sklearn.tree import DecisionTreeClassifier

from benchmarks.race import Timed, race, timed, within
from benchmarks.session import DATA, noisy_table

WEKA = "/usr/share/java/weka.jar"


def scikit_learn(x, y, _n_leaves):
    return DecisionTreeClassifier(random_state=0).fit(x, y).get_n_leaves


def lightgbm_tree(x, y, n_leaves):
    free = {"num_leaves": min(n_leaves, 131_072), "min_data_in_leaf": 1, "min_sum_hessian_in_leaf": 0}
    # With so many leaves, few bins are about twice as fast as its default 255.
    fast = {"max_bin": 15, "force_col_wise": True, "verbose": -1, "num_threads": os.cpu_count()}
    model = lightgbm.train(free | fast, lightgbm.Dataset(x, y), 1, keep_training_booster=True)
    return lambda: int(model.model_to_string().partition("num_leaves=")[2].split()[0])


def xgboost_tree(x, y, _n_leaves):
    # The exact method needs a depth; this one is never reached.
    free = {"tree_method": "exact", "max_depth": 200, "min_child_weight": 0, "lambda": 0}
    rows = xgboost.DMatrix(x, y)
    model = xgboost.Booster(free, [rows])
    model.update(rows, 0)
    return lambda: model.get_dump()[0].count("leaf=")


def ydf_tree(x, y, _n_leaves):
    free = {"max_depth": -1, "min_examples": 1, "validation_ratio": 0.0, "sorting_strategy": "PRESORT"}
    columns = {f"x{i}": column for i, column in enumerate(x.T)} | {"y": y}
    model = ydf.CartLearner("y", num_threads=os.cpu_count(), **free).train(columns, verbose=0)
    return lambda: (model.num_nodes() + 1) // 2


def full_tree(session, n_rows, rounds):
    table, n_leaves = lru_cache(1)(partial(noisy_table, n_rows)), {}
    sizes = {}

    def ours(seed):
        dataset_id = session.upload(table(seed))
        seconds, tree = timed(lambda: session.train(dataset_id=dataset_id, target="y"))
        session.delete(dataset_id)
        n_leaves[seed] = tree["n_leaves"]
        return Timed(seconds, tree["n_leaves"])

    def peer(fit, seed):
        x, y = table(seed).drop(columns="y").to_numpy("float32"), table(seed)["y"].to_numpy()
        seconds, count_leaves = timed(lambda: fit(x, y, n_leaves[seed]))
        return Timed(seconds, count_leaves())

    peers = {
        "`DecisionTreeClassifier`": (partial(peer, scikit_learn), "15x"),
        "one LightGBM tree": (partial(peer, lightgbm_tree), "2x"),
        "one exact XGBoost tree": (partial(peer, xgboost_tree), "2x"),
        "YDF's CART": (partial(peer, ydf_tree), "2x"),
    }

    def as_large(ours, name, theirs):
        sizes[name] = theirs / ours
        return abs(ours - theirs) <= ours * (0.01 if "DecisionTree" in name else 0.25)

    race(f"one full tree, {n_rows:,} x 20", ours, peers, as_large, rounds, warm_up=False)
    print("Leaves, as a share of ours:", ", ".join(f"{name} {size:.2f}" for name, size in sizes.items()))


def tree_100k(session):
    full_tree(session, 100_000, rounds=5)


def tree_1m(session):
    full_tree(session, 1_000_000, rounds=3)


def c45(session):
    content = (DATA / "adult.csv").read_bytes()
    Path(WEKA).stat()
    command = ["java", "-cp", WEKA, Path(__file__).parent / "peers/TimeJ48.java", DATA / "adult.csv"]

    def ours(_seed):
        dataset_id = session.upload(content)
        return timed(
            lambda: session.train(dataset_id=dataset_id, target="income", algorithm="c45")["n_leaves"]
        )

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as java:
        java.stdout.readline()

        def j48(_seed):
            print(file=java.stdin, flush=True)
            return Timed(*map(float, java.stdout.readline().split()))

        race("pruned C4.5 on adult", ours, {"Weka's J48, warm JVM": (j48, "3x")}, within(0.02))


BENCHMARKS = [tree_100k, tree_1m, c45]
