"""A search's candidates and out-of-fold predictions as CSV."""

from collections.abc import Sequence

import numpy as np

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.table import Column
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.evaluation.search.cv_results import CvResults
from foldwise.domain.evaluation.search.scores import defined_std
from foldwise.render.csv import CsvColumn, write_csv


def candidates_csv(cv_results: CvResults) -> bytes:
    scores, params = cv_results.scores, cv_results.params
    columns: dict[str, CsvColumn] = {"rank": np.arange(1, len(params) + 1)}
    for name in dict.fromkeys(name for given in params for name in given):
        columns[name] = [given.get(name) for given in params]
    parts = {
        "mean": scores.mean,
        "std": defined_std(scores.folds),
        "pooled": scores.pooled,
        "train_mean": scores.train,
    }
    for m, metric in enumerate(cv_results.metrics):
        columns |= {f"{metric}_{part}": values[:, m] for part, values in parts.items()}
    return write_csv(
        columns | {"n_leaves": scores.n_leaves, "error": [error or None for error in scores.errors]}
    )


def predictions_csv(record: OutOfFold, kept: Sequence[Column]) -> bytes:
    """`kept` has a cell for each prediction."""
    target = record.target
    y_pred, y_score = record.answers()
    columns: dict[str, CsvColumn] = {
        "row": record.fold_index.rows,
        "fold": record.fold_index.fold_numbers,
        "y_pred": Column("", "categorical", y_pred, target.classes) if target.classes else y_pred,
    }
    if y_score is not None and y_score.ndim == 1:
        columns["y_score"] = y_score
    elif y_score is not None:
        columns |= {
            f"y_score_{label}": scores for label, scores in zip(target.classes, y_score.T, strict=True)
        }
    columns["y_true"] = Column("", "categorical", record.y, target.classes) if target.classes else record.y
    if clashes := columns.keys() & {column.name for column in kept}:
        raise InvalidInput(f"keep cannot name {quoted(min(clashes))}: the answer has such a column already.")
    return write_csv(columns | {column.name: column for column in kept})
