"""What each fold of a split holds."""

from collections.abc import Sequence

import numpy as np

from foldwise.domain.arrays import Rows
from foldwise.domain.errors import quoted
from foldwise.domain.model import Finding, Label, Model
from foldwise.domain.resampling.fold import Counts, Folds
from foldwise.domain.table import Column

MAX_SHARES = 1_000_000


class ClassShares(Model):
    """In the order of `classes`."""

    train: list[float]
    test: list[float]


class FoldSummary(Model):
    n_train: int
    n_test: int
    class_shares: ClassShares | None = None
    """For a class target, up to 1,000,000 folds times classes."""


class SplitSummary(Model):
    n_folds: int
    classes: list[Label] | None
    folds: list[FoldSummary]
    warnings: list[Finding]


def summarise(folds: Folds, rows: Rows, target: Column | None, findings: Sequence[Finding]) -> SplitSummary:
    """`target` holds classes."""
    classes, counts = None, None
    if target is not None:
        values = np.unique(target.values[rows])
        classes = [label for value in values if (label := target.label(value)) is not None]
        if len(folds) * len(classes) <= MAX_SHARES:
            counts = folds.class_counts(np.searchsorted(values, target.values).astype(np.int32), len(classes))
            findings = [*findings, *_rare_classes(counts, classes)]
    if counts is None:
        summaries = [FoldSummary(n_train=train, n_test=test) for train, test in folds.sizes().tolist()]
    else:
        sizes = counts.sum(axis=2)
        summaries = [
            FoldSummary(n_train=n_train, n_test=n_test, class_shares=ClassShares(train=train, test=test))
            for (n_train, n_test), (train, test) in zip(
                sizes.tolist(), (counts / sizes[:, :, None]).tolist(), strict=True
            )
        ]
    return SplitSummary(n_folds=len(folds), classes=classes, folds=summaries, warnings=list(findings))


def _rare_classes(counts: Counts, classes: Sequence[Label]) -> list[Finding]:
    # A part of one row cannot be blamed for holding one class.
    absent = ((counts == 0) & (counts.sum(axis=2, keepdims=True) > 1)).any(axis=(0, 1))
    names = [quoted(label) for label, is_absent in zip(classes, absent, strict=True) if is_absent]
    if not names:
        return []
    shown = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
    return [Finding(code="rare_class", message=f"Some folds have no training or no test row of {shown}.")]
