"""Choose the importances that a plot or the report shows."""

from collections.abc import Mapping
from typing import NamedTuple

from foldwise.domain.evaluation.result import SearchResult

_MAX_SHOWN = 15


class TopImportances(NamedTuple):
    title: str
    values: dict[str, float]
    """The largest positive importances by feature, largest first."""


def top_importances(importances: Mapping[str, float], measure: str = "Importance") -> TopImportances:
    used = sorted((name for name in importances if importances[name] > 0), key=lambda n: -importances[n])
    shown = used[:_MAX_SHOWN]
    title = measure if shown == used else f"{measure}: the first {len(shown)} of {len(used):,}"
    return TopImportances(title, {name: importances[name] for name in shown})


def job_importances(result: SearchResult) -> tuple[dict[str, float], str] | None:
    """Return the importances and the name of their measure. Permutation importances are preferred."""
    if result.permutation_importances is not None:
        losses = {entry.feature: entry.importance or 0 for entry in result.permutation_importances}
        return losses, f"Worsening of {result.estimate.metric} if shuffled"
    if result.feature_importances is not None:
        return {entry.feature: entry.importance for entry in result.feature_importances}, "Importance"
    return None
