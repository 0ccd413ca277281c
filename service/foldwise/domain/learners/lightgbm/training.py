"""Bin one training part for LightGBM, and boost on it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.target import class_by_key
from foldwise.domain.learners.base import FitFailed
from foldwise.domain.learners.lightgbm.encoding import LightGbmEncoder, TargetScale
from foldwise.domain.learners.lightgbm.library import ONE_QUIET_THREAD, load_lightgbm
from foldwise.domain.learners.lightgbm.model import OutputDecoder
from foldwise.domain.learners.lightgbm.params import LOG_LINK_OBJECTIVES, LightGbmParams
from foldwise.domain.learners.monotone import constraints_by_feature
from foldwise.domain.tasks.task import Task

# These are applied here, and so are not passed on.
_OWN_PARAMS = {"n_estimators", "class_weight", "importance_type", "monotone_constraints", "scale_pos_weight"}


def binning_params(params: LightGbmParams) -> dict[str, Any]:
    """Give the parameters by which LightGBM bins the columns."""
    binning = params.model_dump(include={"max_bin", "min_data_in_bin", "subsample_for_bin"})
    # LightGBM drops the columns that `min_child_samples` rules out. That changes a model only through the
    # draws of columns, so without those all values of `min_child_samples` can share the bins.
    if params.draws_columns:
        binning["min_child_samples"] = params.min_child_samples
    return binning | {"feature_pre_filter": params.draws_columns, "random_state": params.random_state}


def sharing_key(params: LightGbmParams) -> str:
    """Candidates with the same key can use one `BinnedRows`."""
    has_log_link = params.objective in LOG_LINK_OBJECTIVES
    return repr((binning_params(params), params.class_weight, has_log_link))


class BinnedRows:
    """A training part, and optionally other rows to predict. Several threads may boost on it at once."""

    def __init__(self, task: Task, train: Rows, params: LightGbmParams, others: Rows | None = None) -> None:
        self._task = task
        self._library = load_lightgbm()
        self._rows = train if others is None else np.concatenate([train, others])
        self.encoder = LightGbmEncoder.fit(task, train)
        y = task.y[train]
        classes = np.unique(y if task.target.classes else []).astype(np.int32)
        scale = TargetScale()
        if not task.target.classes:
            scale = TargetScale.learn(y, may_centre=params.objective not in LOG_LINK_OBJECTIVES)
        self.decoder = OutputDecoder(task.target, classes, scale)
        self._others = None
        if len(classes) != 1:
            self._train = self._binned(train, params, reference=None)
            if others is not None and len(others):
                self._others = self._binned(others, params, reference=self._train)

    def new_booster(self, params: LightGbmParams, metric: str = "None") -> Any:
        """`metric` is what `eval_valid` measures on the other rows. An empty one is the objective's."""
        booster = self._library.Booster(self._booster_params(params) | {"metric": metric}, self._train)
        if self._others is not None:
            booster.add_valid(self._others, "others")
        return booster

    def staged_predictions(self, params: LightGbmParams, sizes: Sequence[int]) -> Iterator[Floats]:
        """Predict the training rows and then the others, after each of the ascending numbers of rounds."""
        if len(self.decoder.classes) == 1:
            yield from [self.decoder.decode(np.ones(len(self._rows)))] * len(sizes)
            return
        booster = self.new_booster(params)
        for n_rounds in np.diff(sizes, prepend=0):
            for _ in range(n_rounds):
                booster.update()
            if params.boosting_type == "gbdt":
                yield self.decoder.decode(_running_outputs(booster))
            else:
                # The other types rescale earlier trees, so their running sums differ by rounding.
                matrix = self.encoder.transform(self._task.features, self._rows)
                yield self.decoder.decode(booster.predict(matrix, **ONE_QUIET_THREAD))

    def _binned(self, rows: Rows, params: LightGbmParams, reference: Any) -> Any:
        y, (centre, unit) = self._task.y[rows], self.decoder.scale
        return self._library.Dataset(
            self.encoder.transform(self._task.features, rows),
            label=self.decoder.classes.searchsorted(y) if self._task.target.classes else (y - centre) / unit,
            weight=_weights(self._task, rows, params, is_training=reference is None),
            reference=reference,
            categorical_feature=self.encoder.categorical,
            params=binning_params(params) | ONE_QUIET_THREAD,
        ).construct()

    def _booster_params(self, params: LightGbmParams) -> dict[str, Any]:
        passed = params.model_dump(exclude=_OWN_PARAMS)
        # Left to itself, LightGBM times both ways of building histograms before each fit.
        passed["force_row_wise"] = True
        n_classes = len(self.decoder.classes)
        if n_classes:
            passed["objective"] = "binary" if n_classes == 2 else "multiclass"
            passed["num_class"] = 1 if n_classes == 2 else n_classes
        if (given := params.monotone_constraints) is not None:
            passed["monotone_constraints"] = constraints_by_feature("monotone_constraints", given, self._task)
        if (weight := params.scale_pos_weight) is not None:
            # To LightGBM the later class is the positive one.
            passed["scale_pos_weight"] = weight if self._task.target.positive == 1 else 1 / weight
        return passed | ONE_QUIET_THREAD


def _running_outputs(booster: Any) -> Floats:
    """Read the outputs that LightGBM keeps up to date for its datasets, which spares walking the trees."""
    outputs = []

    def keep(output: Floats, _dataset: Any) -> list[Any]:
        outputs.append(output.copy())
        return []

    booster.eval_train(keep)
    booster.eval_valid(keep)
    return np.concatenate(outputs)


def _weights(task: Task, rows: Rows, params: LightGbmParams, is_training: bool) -> Floats | None:
    weight = None if task.weight is None else task.weights_in_rows(rows)
    if params.class_weight is not None:
        codes = task.y[rows].astype(np.intp)
        counts = np.bincount(codes, minlength=len(task.target.classes))
        by_class = np.ones(len(counts))
        if params.class_weight == "balanced":
            by_class = len(rows) / (np.count_nonzero(counts) * counts.clip(1))
        else:
            for key, amount in params.class_weight.items():
                by_class[class_by_key(task.target.classes, key)] = amount
        weight = by_class[codes] * (1 if weight is None else weight)
    if is_training and weight is not None and not weight.any():
        raise FitFailed("Every row of a training part has a weight of 0.")
    return weight
