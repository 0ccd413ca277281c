"""The confusion matrix as people see it, in a plot or in the report."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldwise.domain.core.arrays import Codes, Floats
from foldwise.domain.core.figures import number
from foldwise.domain.core.schema import Label
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.render.conditions import label_words

_MAX_CLASSES = 24
_MAX_CLASSES_WITH_ZEROS = 5


class ConfusionTable(NamedTuple):
    """The true classes are the rows, and the predicted classes the columns."""

    names: list[str]
    counts: Floats
    texts: list[list[str]]
    """Each count in words. In a large matrix, a zero is left empty."""
    is_weighted: bool
    repeats_note: str = ""
    """Why the counts add up to more than the rows, if they do."""

    @property
    def shares(self) -> Floats:
        """Each cell's share of its row."""
        totals = self.counts.sum(axis=1, keepdims=True)
        return self.counts / np.where(totals > 0, totals, 1)


def confusion_table(
    classes: Sequence[Label], truth: Codes, predicted: Codes, weight: Floats | None = None
) -> ConfusionTable:
    """Where the classes are too many to show, those with the fewest errors share one row and one column."""
    names = [label_words(label) for label in classes]
    n_merged = len(names) - _MAX_CLASSES + 1
    if n_merged > 1:
        wrong = truth != predicted
        errors = np.bincount(np.append(truth[wrong], predicted[wrong]), minlength=len(names))
        kept = np.sort(np.argsort(-errors, kind="stable")[: _MAX_CLASSES - 1])
        new_codes = np.full(len(names), len(kept))
        new_codes[kept] = np.arange(len(kept))
        truth = new_codes[truth]
        predicted = new_codes[predicted]
        names = [*(names[code] for code in kept), f"({n_merged:,} others)"]
    size = len(names)
    counts = np.bincount(truth * size + predicted, weight, size**2).reshape(size, size).astype(np.float64)
    shows_zeros = size <= _MAX_CLASSES_WITH_ZEROS
    texts = [[_count_text(count) if count or shows_zeros else "" for count in row] for row in counts.tolist()]
    if n_merged > 1:
        # This cell would add right answers to wrong ones, and its many digits would widen every cell.
        texts[-1][-1] = "…"
    return ConfusionTable(names, counts, texts, is_weighted=weight is not None)


def out_of_fold_confusion(record: OutOfFold) -> ConfusionTable:
    predicted = record.answers()[0].astype(np.int32)
    table = confusion_table(record.target.classes, record.y.astype(np.int32), predicted, record.weight)
    n_predictions = len(record.y)
    n_rows = np.count_nonzero(np.bincount(record.fold_index.rows))
    if n_predictions == n_rows:
        return table
    times = f"{n_predictions / n_rows:,.1f}".removesuffix(".0")
    about = "" if n_predictions % n_rows == 0 else "about "
    return table._replace(repeats_note=f"Each row was tested, and is counted, {about}{times} times.")


def _count_text(count: float) -> str:
    return f"{count:,.0f}" if count.is_integer() else number(count)
