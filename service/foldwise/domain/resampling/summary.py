"""The sizes and class shares of the folds of a split."""

from collections.abc import Sequence

from foldwise.domain.core.arrays import Codes
from foldwise.domain.core.errors import listed, quoted
from foldwise.domain.core.schema import Finding, Label, Schema
from foldwise.domain.resampling.fold import Counts, Folds

MAX_SHARES = 1_000_000


class ClassShares(Schema):
    """The share of each class in a fold's two parts, in the order of `classes`."""

    train: list[float]
    test: list[float]


class FoldSummary(Schema):
    n_train: int
    n_test: int
    class_shares: ClassShares | None = None
    """Given for a class target, unless folds times classes exceeds 1,000,000."""


class SplitSummary(Schema):
    n_folds: int
    classes: list[Label] | None
    folds: list[FoldSummary]
    warnings: list[Finding]


def summarise(
    folds: Folds, classes: Sequence[Label] | None, codes: Codes, findings: Sequence[Finding]
) -> SplitSummary:
    """`codes` gives the class of each row of the table."""
    if classes is None or len(folds) * len(classes) > MAX_SHARES:
        summaries = [FoldSummary(n_train=train, n_test=test) for train, test in folds.sizes().tolist()]
    else:
        counts = folds.class_counts(codes, len(classes))
        summaries = [_with_shares(train, test) for train, test in counts]
        findings = [*findings, *_rare_classes(counts, classes)]
    return SplitSummary(
        n_folds=len(folds), classes=list(classes or ()) or None, folds=summaries, warnings=list(findings)
    )


def _with_shares(train: Counts, test: Counts) -> FoldSummary:
    n_train, n_test = int(train.sum()), int(test.sum())
    shares = ClassShares(train=(train / n_train).tolist(), test=(test / n_test).tolist())
    return FoldSummary(n_train=n_train, n_test=n_test, class_shares=shares)


def _rare_classes(counts: Counts, classes: Sequence[Label]) -> list[Finding]:
    # A part of one row always lacks some class, so it is not worth a warning.
    absent = ((counts == 0) & (counts.sum(axis=2, keepdims=True) > 1)).any(axis=(0, 1))
    names = [quoted(label) for label, is_absent in zip(classes, absent, strict=True) if is_absent]
    if not names:
        return []
    return [
        Finding(code="rare_class", message=f"Some folds have no training or no test row of {listed(names)}.")
    ]
