"""Shapley contributions beside `shap`, and slices with intervals beside Fairlearn."""

import io
from contextlib import closing

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame
from sklearn.metrics import accuracy_score, f1_score

from benchmarks.race import race, timed
from benchmarks.session import noisy_table
from foldwise.domain.forest.structure import numbers_of_cells
from foldwise.domain.learners.codec import decode_model
from foldwise.settings import Settings
from foldwise.storage.models import MODEL
from foldwise.storage.repository import Repository

N_EXPLAINED = 200
N_BOOTSTRAPS = 100


def trees_for_shap(session, model_id):
    """Rewrite a stored forest of two classes and numeric features as the dictionary that `shap` takes."""
    repository = Repository(Settings(database_url=session.server.database_url))
    with closing(repository.db):
        forest = decode_model("forest", repository.blob(model_id, MODEL, "model")).forest
    trees = []
    for root in forest.roots.tolist():
        nodes, covers, lefts = [root], [1.0], []
        for number, node in enumerate(nodes):
            lefts.append(len(nodes) if node >= 0 else -1)
            if node >= 0:
                share = float(forest.splits["right_share"][node])
                nodes += forest.splits["children"][node].tolist()
                covers += [covers[number] * (1 - share), covers[number] * share]
        nodes, lefts = np.array(nodes), np.array(lefts)
        splits = forest.splits[nodes.clip(min=0)]
        tree = {
            "children_left": lefts,
            "children_right": np.where(lefts < 0, -1, lefts + 1),
            "children_default": lefts,
            "features": np.where(lefts < 0, -2, splits["feature"].astype(int)),
            "thresholds": numbers_of_cells(splits["operand"]),
            "values": forest.values[(~nodes).clip(min=0)] / len(forest.roots),
            "node_sample_weight": np.array(covers),
        }
        trees.append(tree)
    return {"trees": trees, "input_dtype": np.float64, "internal_dtype": np.float64}


def contributions(session):
    """`shap` is given the very trees of our forest, so both must find the same values."""
    # It loads Numba, which must not happen before Foldwise has named the folder of its kernels.
    import shap

    table = noisy_table(5_000, seed=0)
    dataset_id = session.upload(table)
    request = {
        "target": "y",
        "positive_label": 1,
        "algorithm": "random_forest",
        "params": {"n_estimators": 50},
    }
    model = session.post("/models?wait=600", dataset_id=dataset_id, **request)
    explainer = shap.TreeExplainer(trees_for_shap(session, model["id"]))

    def rows(seed):
        return noisy_table(N_EXPLAINED, seed + 1).drop(columns="y")

    def ours(seed):
        path = f"/models/{model['id']}/predict?contributions=true"
        content = rows(seed).to_csv(index=False)
        lap = timed(lambda: session.client.post(path, content=content).raise_for_status())
        return lap._replace(answer=pd.read_csv(io.BytesIO(lap.answer.content)).filter(like="y_from_"))

    def peer(seed):
        x = rows(seed).to_numpy()
        return timed(lambda: explainer.shap_values(x, check_additivity=False))

    def agree(mine, _, theirs):
        return np.allclose(mine, theirs, rtol=0, atol=1e-6)

    work = f"contributions of {N_EXPLAINED} rows, 50 full trees on 5,000 x 20"
    race(work, ours, {"`shap.TreeExplainer`": (peer, "2x")}, agree, rounds=3)


def slices(session):
    """Fairlearn draws only 100 bootstrap samples, a tenth of the usual number, to keep the run short."""
    table = noisy_table(20_000, seed=0)
    table["region"] = np.random.default_rng(0).choice(list("abcde"), len(table))
    request = {"target": "y", "params": {"max_depth": 6}, "metrics": ["accuracy", "f1"]}
    job = session.post("/cv-jobs?wait=600", dataset_id=session.upload(table), **request)
    listed = session.client.get(f"/cv-jobs/{job['id']}/predictions?format=csv&keep=region")
    held_out = pd.read_csv(io.BytesIO(listed.content))

    def ours(_seed):
        items = session.client.get(f"/cv-jobs/{job['id']}/slices?by=region").json()["items"]
        return [[metric["value"] for metric in item["metrics"].values()] for item in items]

    def peer(seed):
        frame = MetricFrame(
            metrics={"accuracy": accuracy_score, "f1": f1_score},
            y_true=held_out["y_true"],
            y_pred=held_out["y_pred"],
            sensitive_features=held_out["region"],
            n_boot=N_BOOTSTRAPS,
            ci_quantiles=[0.025, 0.975],
            random_state=seed,
        )
        return frame.by_group.to_numpy()

    peers = {f"Fairlearn's `MetricFrame`, {N_BOOTSTRAPS} bootstraps": (peer, "10x")}
    work = "accuracy and F1 with intervals, in 5 slices of 20,000 rows"
    # One round of Fairlearn takes many seconds, so only our side is warmed up.
    ours(0)
    race(work, ours, peers, lambda mine, _, theirs: np.allclose(mine, theirs), rounds=1, warm_up=False)


BENCHMARKS = [contributions, slices]
