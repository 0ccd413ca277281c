"""Metrics on stored predictions."""

from functools import lru_cache, partial

import numpy as np
import pandas as pd
import rapidstats
from scipy.special import expit
from sklearn import metrics

from benchmarks.race import race, timed


def predictions(n_rows, seed):
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=n_rows)
    score = expit(random.normal(truth - 0.5))
    return pd.DataFrame({"truth": truth, "predicted": (score > 0.5).astype(int), "score": score})


def scored(session, frame, **request):
    dataset_id = session.upload(frame)
    columns = {"dataset_id": dataset_id, "y_true": "truth", "y_score": "score"}
    return timed(lambda: session.post("/metrics/classification", **columns, **request))


def auc_interval(session):
    table = lru_cache(1)(partial(predictions, 100_000))

    def ours(seed):
        return scored(session, table(seed), metrics=["roc_auc"], ci={"resamples": 1000, "seed": seed})

    def peer(sampling, seed):
        # It crashes on 1,000 Poisson draws at once.
        chunksize = 100 if sampling == "poisson" else None
        bootstrap = rapidstats.Bootstrap(1000, sampling_method=sampling, seed=seed, chunksize=chunksize)
        return bootstrap.roc_auc(table(seed)["truth"], table(seed)["score"])

    def agree(ours, _, theirs):
        return np.allclose(ours["intervals"]["roc_auc"], theirs[::2], atol=1e-3)

    peers = {
        f"rapidstats, {draws} draws": (partial(peer, draws), "10x") for draws in ("multinomial", "poisson")
    }
    race("1,000-draw interval of AUC, 100,000 rows", ours, peers, agree, rounds=3)


def five_metrics(session):
    table = lru_cache(1)(partial(predictions, 1_000_000))
    names = ["accuracy", "f1", "mcc", "log_loss", "roc_auc"]

    def ours(seed):
        return scored(session, table(seed), y_pred="predicted", metrics=names)

    def peer(seed):
        truth, predicted, score = (cells.to_numpy() for _, cells in table(seed).items())
        of_labels = [
            f(truth, predicted) for f in (metrics.accuracy_score, metrics.f1_score, metrics.matthews_corrcoef)
        ]
        return of_labels + [f(truth, score) for f in (metrics.log_loss, metrics.roc_auc_score)]

    def agree(ours, _, theirs):
        return np.allclose([ours["metrics"][name] for name in names], theirs, rtol=1e-9)

    race("accuracy, F1, MCC, log loss, AUC; 1,000,000 rows", ours, {"scikit-learn": (peer, "5x")}, agree)


BENCHMARKS = [auc_interval, five_metrics]
