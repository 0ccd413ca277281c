"""Fit a forest, and keep of its trees only what prediction needs."""

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.forest.batches import grow_batches
from foldwise.domain.forest.buffers import Batch, ForestSettings
from foldwise.domain.forest.structure import SPLIT, Forest, count_outputs
from foldwise.domain.forest.training import rank_samples
from foldwise.domain.trees.data.training import TrainingSet


def fit_forest(training: TrainingSet, settings: ForestSettings, n_trees: int, threads: int) -> Forest:
    ranked = rank_samples(training)
    n_outputs = count_outputs(settings.n_classes)
    pure_values = np.eye(settings.n_classes)[:, -n_outputs:]
    # A bytearray grows in place, where joining arrays at the end would hold the forest twice.
    roots = bytearray()
    splits = bytearray()
    values = bytearray(pure_values.tobytes())
    n_splits = 0
    n_values = len(pure_values)
    importances = np.zeros(ranked.keys.shape[1])
    for batch in grow_batches(ranked, settings, [n_trees], len(ranked.y), threads):
        value_rows, new_values = _choose_value_rows(batch, settings.n_classes, n_values)
        for references in (batch.roots, *batch.splits["children"].T):
            _renumber(references, n_splits, value_rows)
        roots += batch.roots.data
        splits += batch.splits.view(np.uint8).data
        values += new_values.ravel().data
        n_splits += len(batch.splits)
        n_values += len(new_values)
        importances += _as_shares(batch.gains).sum(axis=0)
    return Forest(
        np.frombuffer(roots, np.int32),
        np.frombuffer(splits, SPLIT),
        np.frombuffer(values).reshape(-1, n_outputs),
        _as_shares(importances),
    )


def _as_shares(gains: Floats) -> Floats:
    totals = gains.sum(axis=-1, keepdims=True)
    shares: Floats = gains / np.where(totals > 0, totals, 1)
    return shares


def _renumber(references: Codes, first_split: int, value_rows: Codes) -> None:
    """Turn a batch's references into those of the whole forest. `value_rows` is indexed by its nodes."""
    references[:] = np.where(
        references < 0, ~value_rows.take(~references, mode="clip"), references + first_split
    )


def _choose_value_rows(batch: Batch, n_classes: int, first_free_row: int) -> tuple[Codes, Floats]:
    """Return each leaf's row in the forest's values, and the values to append from `first_free_row` on."""
    needs_row = np.ones(len(batch.nodes), np.bool_)
    parents = batch.nodes["parent"]
    needs_row[parents[parents >= 0]] = False
    value_rows = np.zeros(len(batch.nodes), np.int32)
    if n_classes:
        probabilities = batch.values
        needs_row &= ((probabilities > 0) & (probabilities < 1)).any(axis=1)
        value_rows[:] = probabilities.argmax(axis=1) if n_classes > 2 else probabilities[:, 0]
    leaves = np.flatnonzero(needs_row)
    value_rows[leaves] = first_free_row + np.arange(len(leaves))
    return value_rows, batch.values.take(leaves, axis=0)
