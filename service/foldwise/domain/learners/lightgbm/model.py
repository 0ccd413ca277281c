"""A fitted LightGBM booster, held as its own text."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from foldwise.domain.core.arrays import Arrays, Codes, Floats, Rows
from foldwise.domain.core.predictions import Predictions
from foldwise.domain.core.table import Table
from foldwise.domain.core.target import Target
from foldwise.domain.learners.base import FitFailed
from foldwise.domain.learners.contributions import Contributions, RawScores
from foldwise.domain.learners.lightgbm.encoding import LightGbmEncoder, TargetScale
from foldwise.domain.learners.lightgbm.library import ONE_QUIET_THREAD, load_lightgbm
from foldwise.domain.learners.lightgbm.params import LOG_LINK_OBJECTIVES
from foldwise.domain.learners.lightgbm.text import check_text
from foldwise.domain.learners.model import Model, ModelState, Permuter
from foldwise.domain.trees.data.blocks import for_each_block
from foldwise.domain.trees.tree import Feature

_BATCH_ROWS = 4_096
_EXPLAINED_BATCH_ROWS = 64
# LightGBM holds gains as float32, so one may be infinite.
_MAX_GAIN = 1e300


@dataclass(frozen=True, eq=False)
class OutputDecoder:
    """Turns LightGBM's output into numbers in the target's unit, or the probabilities of all its classes."""

    target: Target
    classes: Codes
    """The positions in `target.classes` of the classes that the training rows had."""
    scale: TargetScale

    def decode(self, output: Floats) -> Floats:
        if not np.isfinite(output).all():
            raise FitFailed("The model predicts values that are not finite numbers; lower learning_rate.")
        if not self.target.classes:
            return (self.scale.centre + self.scale.unit * output)[:, None]
        probabilities = np.zeros((len(output), len(self.target.classes)))
        if len(self.classes) == 2:
            output = np.column_stack([1 - output, output])
        probabilities[:, self.classes] = output.reshape(len(output), len(self.classes))
        return probabilities


@dataclass(frozen=True, eq=False)
class LightGbmModel(Model):
    kind = "lightgbm"

    features: tuple[Feature, ...]
    target: Target
    encoder: LightGbmEncoder
    decoder: OutputDecoder
    text: str
    """It is empty if the training rows had one class, which is then the answer to every row."""
    importance_type: str

    @cached_property
    def booster(self) -> Any:
        return load_lightgbm().Booster(model_str=self.text)

    def predict(self, table: Table, rows: Rows | None = None, threads: int = 1) -> Predictions:
        columns = [table.column(feature.name) for feature in self.features]
        rows = np.arange(table.n_rows, dtype=np.int32) if rows is None else rows
        if not self.text or not len(rows):
            width = max(len(self.decoder.classes), 1)
            return Predictions.of_one_model(self.decoder.decode(np.ones((len(rows), width)).ravel()))
        booster = self.booster

        def predict_batch(batch: Rows) -> Floats:
            matrix = np.ascontiguousarray(self.encoder.transform(columns, batch))
            return self.decoder.decode(booster.predict(matrix, **ONE_QUIET_THREAD))

        if len(rows) <= _BATCH_ROWS:
            return Predictions.of_one_model(predict_batch(rows))
        batches = np.array_split(rows, -(-len(rows) // _BATCH_ROWS))
        with ThreadPoolExecutor(threads) as pool:
            return Predictions.of_one_model(np.concatenate(list(pool.map(predict_batch, batches))))

    def contributions(self, table: Table, classes: Codes, threads: int = 1) -> Contributions:
        """These are LightGBM's own TreeSHAP values."""
        raw = RawScores.of(classes, self.decoder.classes)
        columns = [table.column(feature.name) for feature in self.features]
        booster = self.booster
        # LightGBM puts the base value after the features' values.
        parts = np.empty((table.n_rows, len(columns) + 1))

        def explain_batch(start: int, end: int) -> None:
            matrix = np.ascontiguousarray(
                self.encoder.transform(columns, np.arange(start, end, dtype=np.int32))
            )
            found = booster.predict(matrix, pred_contrib=True, **ONE_QUIET_THREAD)
            by_score = found.reshape(end - start, -1, parts.shape[1])
            parts[start:end] = by_score[np.arange(end - start), raw.positions[start:end]]

        for_each_block(explain_batch, table.n_rows, _EXPLAINED_BATCH_ROWS, threads)
        header = self.text[: self.text.index("\n\n")].splitlines()
        if "average_output" in header:
            parts /= booster.current_iteration()
        base, values = parts[:, -1], parts[:, :-1]
        centre, unit = self.decoder.scale
        if any(f"objective={objective}" in header for objective in LOG_LINK_OBJECTIVES):
            return Contributions(base + np.log(unit), values, "log_prediction")
        return raw.contributions(centre + unit * base, unit * values)

    def permuter(self, table: Table) -> Permuter:
        """The table is encoded once, and only the rows whose cell has changed are predicted again."""
        if not self.text:
            return super().permuter(table)
        columns = [table.column(feature.name) for feature in self.features]
        matrix = self.encoder.transform(columns, np.arange(table.n_rows, dtype=np.int32))
        intact = self.predict(table).values

        def predict_permuted(feature: int, orders: Iterable[Rows]) -> Iterator[Predictions]:
            cells = matrix[:, feature]
            for order in orders:
                permuted = cells[order]
                has_changed = (permuted != cells) & ~(np.isnan(permuted) & np.isnan(cells))
                values = intact.copy()
                if has_changed.any():
                    changed = np.ascontiguousarray(matrix[has_changed])
                    changed[:, feature] = permuted[has_changed]
                    values[has_changed] = self.decoder.decode(
                        self.booster.predict(changed, **ONE_QUIET_THREAD)
                    )
                yield Predictions.of_one_model(values)

        return predict_permuted

    def importances(self) -> Floats:
        if not self.text:
            return np.zeros(len(self.features))
        totals: Floats = self.booster.feature_importance(self.importance_type).clip(0, _MAX_GAIN)
        return totals / (totals.sum() or 1)

    def summary(self) -> dict[str, Any]:
        return {"n_estimators": self.booster.current_iteration() if self.text else 0}

    def to_state(self) -> ModelState:
        options = {"text": self.text, "importance_type": self.importance_type}
        arrays: Arrays = {
            "units": self.encoder.units,
            "classes": self.decoder.classes,
            "target_scale": np.array(self.decoder.scale),
        }
        return ModelState(self.features, self.target, options, arrays)

    @classmethod
    def from_state(cls, state: ModelState) -> Self:
        features, target, options, arrays = state
        decoder = OutputDecoder(target, arrays["classes"], TargetScale(*arrays["target_scale"].tolist()))
        encoder = LightGbmEncoder(features, arrays["units"])
        return cls(features, target, encoder, decoder, options["text"], options["importance_type"])

    def validate(self) -> None:
        classes = self.decoder.classes
        known = np.arange(len(self.target.classes))
        if classes.dtype != np.int32 or not np.array_equal(classes, np.intersect1d(classes, known)):
            raise ValueError("its classes are not positions among the target's classes")
        if bool(len(classes)) != bool(len(known)) or (self.text == "") != (len(classes) == 1):
            raise ValueError("its classes do not suit the target")
        units = self.encoder.units
        if units.shape != (len(self.features),) or not (np.isfinite(units) & (units > 0)).all():
            raise ValueError("it does not have one positive unit for each feature")
        if not np.isfinite(self.decoder.scale).all():
            raise ValueError("its target_scale is not finite")
        if self.text != "":
            check_text(self.text, len(self.features), len(classes))
