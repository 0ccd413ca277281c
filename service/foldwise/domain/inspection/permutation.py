"""Permutation importance (Breiman, 2001): how much a score worsens when one feature is shuffled."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.inspection.labelled_rows import LabelledRows
from foldwise.domain.metrics.metric import Metric

# The permutations that are held in memory together have at most this many row numbers.
_PERMUTED_AT_ONCE = 2**23


def permutation_losses(
    labelled: LabelledRows, metric: Metric, repeats: int, seed: int, threads: int
) -> dict[str, Floats]:
    """For each feature that the model reads, how much worse the score is in each permutation."""
    model, n_rows = labelled.model, len(labelled.y)
    random = np.random.default_rng(seed)
    predict_permuted = model.permuter(labelled.table)
    scores = np.empty((len(model.used_features), repeats))
    at_once = max(1, _PERMUTED_AT_ONCE // n_rows)

    def scores_of(feature: int, orders: Sequence[Rows]) -> list[float]:
        return [
            labelled.score(metric, labelled.in_all_classes(own)) for own in predict_permuted(feature, orders)
        ]

    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, repeats, at_once):
            orders = [random.permutation(n_rows) for _ in range(min(at_once, repeats - first))]
            for at, found in enumerate(pool.map(scores_of, model.used_features, repeat(orders))):
                scores[at, first : first + at_once] = found
    intact = labelled.score(metric, labelled.predictions(threads))
    losses = intact - scores if metric.higher_is_better else scores - intact
    names = (model.features[feature].name for feature in model.used_features)
    return dict(zip(names, losses, strict=True))
