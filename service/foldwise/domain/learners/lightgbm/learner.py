"""LightGBM as a learner."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.learners.base import CandidatePredictions, FitFailed, Learner
from foldwise.domain.learners.cost import trees_per_round
from foldwise.domain.learners.lightgbm.early_stopping import choose_rounds
from foldwise.domain.learners.lightgbm.library import load_lightgbm
from foldwise.domain.learners.lightgbm.model import LightGbmModel
from foldwise.domain.learners.lightgbm.params import LightGbmParams, resolve_params
from foldwise.domain.learners.lightgbm.text import text_of
from foldwise.domain.learners.lightgbm.training import BinnedRows, sharing_key
from foldwise.domain.tasks.task import Task


class LightGbmLearner(Learner[LightGbmParams]):
    name = "lightgbm"
    model_type = LightGbmModel
    takes_missing = True
    takes_categories = True
    class_weight_params = ("class_weight", "is_unbalance", "scale_pos_weight")
    # Rounds become very quick once no split gains anything.
    least_cost_share = 0.02
    speed_advice = "a lower n_estimators or num_leaves"

    def resolve(self, given: Mapping[str, Any], task: Task, limits: Limits) -> LightGbmParams:
        load_lightgbm()
        return resolve_params(given, task)

    def describe(self, params: LightGbmParams) -> dict[str, Any]:
        return params.model_dump(mode="json")

    def draws_inner_splits(self, params: LightGbmParams) -> bool:
        return params.n_estimators == "auto"

    def fit_seconds(self, task: Task, n_rows: int, params: LightGbmParams) -> float:
        n_rounds = 100 if params.n_estimators == "auto" else params.n_estimators
        n_features = len(task.features) * params.colsample_bytree
        n_leaves = min(params.num_leaves, n_rows / max(params.min_child_samples, 1))
        tree_seconds = 3e-5 + 3e-8 * n_rows + n_features * (2e-9 * n_rows + 1e-6 * n_leaves)
        return n_rounds * trees_per_round(task) * tree_seconds

    def fit(self, task: Task, rows: Rows, params: LightGbmParams, threads: int = 1) -> LightGbmModel:
        text = ""
        with _failures_named():
            binned = BinnedRows(task, rows, params)
            if len(binned.decoder.classes) != 1:
                booster = binned.new_booster(params)
                for _ in range(_count_rounds(task, rows, params)):
                    booster.update()
                text = text_of(booster)
        encoder = binned.encoder
        return LightGbmModel(
            encoder.features, task.target, encoder, binned.decoder, text, params.importance_type
        )

    def sharing_groups(self, candidates: Sequence[LightGbmParams]) -> list[list[int]]:
        """The candidates of a group share the bins. Those that differ only in size also share the trees."""
        return _grouped(candidates, sharing_key)

    def predict_candidates(
        self, task: Task, train: Rows, rows: Rows, candidates: Sequence[LightGbmParams], threads: int = 1
    ) -> CandidatePredictions:
        others = np.setdiff1d(rows, train)
        place = np.empty(len(task.y), np.int32)
        place[np.concatenate([train, others])] = np.arange(len(train) + len(others))
        values: dict[int, Floats] = {}

        def boost(positions: list[int]) -> None:
            sizes = {position: _count_rounds(task, train, candidates[position]) for position in positions}
            ascending = sorted(positions, key=sizes.__getitem__)
            staged = binned.staged_predictions(candidates[positions[0]], sorted(sizes.values()))
            values.update(zip(ascending, staged, strict=True))

        fits = _grouped(candidates, lambda params: params.model_dump_json(exclude={"n_estimators"}))
        # Starting with the largest trees lets the threads end at about the same time.
        fits.sort(key=lambda positions: -candidates[positions[0]].num_leaves)
        with _failures_named(), ThreadPoolExecutor(threads) as pool:
            binned = BinnedRows(task, train, candidates[0], others)
            list(pool.map(boost, fits))
        parts = [Predictions(values[position], place[rows][None]) for position in range(len(candidates))]
        return CandidatePredictions(Predictions.joined(parts, axis=0), np.full(len(candidates), np.nan))


def _count_rounds(task: Task, train: Rows, params: LightGbmParams) -> int:
    return choose_rounds(task, train, params) if params.n_estimators == "auto" else params.n_estimators


def _grouped(candidates: Sequence[LightGbmParams], key: Callable[[LightGbmParams], str]) -> list[list[int]]:
    groups = defaultdict(list)
    for position, params in enumerate(candidates):
        groups[key(params)].append(position)
    return list(groups.values())


@contextmanager
def _failures_named() -> Iterator[None]:
    try:
        yield
    except load_lightgbm().basic.LightGBMError as error:
        # What follows " at /" is a path in LightGBM's source.
        raise FitFailed(f"LightGBM failed: {str(error).partition(' at /')[0].strip()[:500]}") from error
