"""A table and a request, settled into features, a target and usable rows."""

from dataclasses import dataclass

from foldwise.domain.arrays import Floats, Rows
from foldwise.domain.learning.spec import Learning
from foldwise.domain.model import Finding
from foldwise.domain.table import Column
from foldwise.domain.target import Target


@dataclass(frozen=True, eq=False)
class Problem:
    """Every array spans the whole table, so that a row number always means that row of the upload."""

    spec: Learning
    """With `features`, `task` and `positive_label` filled in."""
    features: tuple[Column, ...]
    target: Target
    y: Floats
    """Numbers, or positions in `target.classes`. Meaningful only at `rows`."""
    weight: Floats | None
    rows: Rows
    """The rows that can be learned from and scored, ascending."""
    findings: tuple[Finding, ...] = ()
