"""Permutation importance (Breiman, 2001): how much a score worsens when one feature is shuffled."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.table import Table
from foldwise.domain.learners.model import Model
from foldwise.domain.metrics.metric import Metric

# The permutations that are held in memory together have at most this many row numbers.
_PERMUTED_AT_ONCE = 2**23


def permutation_losses(
    model: Model,
    table: Table,
    score: Callable[[Metric, Predictions], float],
    metric: Metric,
    repeats: int,
    seed: int,
    threads: int,
) -> dict[str, Floats]:
    """For each feature that the model reads, return how much worse the score is in each permutation.

    `score` judges the model's predictions for all rows of the table.
    """
    random = np.random.default_rng(seed)
    predict_permuted = model.permuter(table)
    scores = np.empty((len(model.used_features), repeats))
    at_once = max(1, _PERMUTED_AT_ONCE // table.n_rows)

    def scores_of(feature: int, orders: Sequence[Rows]) -> list[float]:
        return [score(metric, predictions) for predictions in predict_permuted(feature, orders)]

    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, repeats, at_once):
            orders = [random.permutation(table.n_rows) for _ in range(min(at_once, repeats - first))]
            for at, found in enumerate(pool.map(scores_of, model.used_features, repeat(orders))):
                scores[at, first : first + at_once] = found
    intact = score(metric, model.predict(table, threads=threads))
    losses = intact - scores if metric.higher_is_better else scores - intact
    names = (model.features[feature].name for feature in model.used_features)
    return dict(zip(names, losses, strict=True))
