"""Warn of undefined scores, of candidates that failed or did not converge, and of a grid too narrow."""

from collections.abc import Iterator

import numpy as np

from foldwise.domain.core.schema import Finding
from foldwise.domain.evaluation.search.cross_validation import CvRun
from foldwise.domain.evaluation.search.scores import merit
from foldwise.domain.evaluation.setup.study import Study

# A grid that stops at one of these cannot be widened there. Nor can one that stops at 0.
_SMALLEST = {
    "max_depth": 1,
    "min_samples_leaf": 1,
    "min_samples_split": 2,
    "max_leaf_nodes": 2,
    "n_neighbors": 1,
}
_LARGEST = {"threshold": 1, "confidence": 0.5, "l1_ratio": 1, "subsample": 1}


def search_findings(study: Study, cv_run: CvRun) -> Iterator[Finding]:
    scores = cv_run.scores
    n_candidates = len(cv_run.order)
    yield from _undefined(study, cv_run)
    if n_failed := np.count_nonzero(scores.errors != ""):
        cause = scores.errors[cv_run.order[-1]]
        message = f"{n_failed:,} of {n_candidates:,} candidates failed; the last: {cause}"
        yield Finding(code="candidate_failed", message=message)
    if study.request.is_auto and scores.converged[cv_run.winner]:
        # The rest is advice on parameters, which the user of `auto` did not choose.
        return
    if n_stopped := np.count_nonzero(~scores.converged):
        winner = "not the winner" if scores.converged[cv_run.winner] else "the winner among them"
        message = f"{n_stopped:,} of {n_candidates:,} candidates did not converge ({winner}); raise max_iter."
        yield Finding(code="not_converged", message=message)
    if n_candidates > 1 and not study.request.is_auto:
        yield from _at_grid_edge(study, cv_run)


def _undefined(study: Study, cv_run: CvRun) -> Iterator[Finding]:
    scores = cv_run.scores
    winner = cv_run.winner
    for metric, folds, mean in zip(study.metrics, scores.folds[winner], scores.mean[winner], strict=True):
        if not cv_run.fold_index.one_row_folds:
            if n_undefined := np.isnan(folds).sum():
                yield metric.undefined(f" in {n_undefined:,} of {len(folds):,} folds")
        elif metric.ranks:
            message = f"{metric.name} is undefined, because pooling one-row folds biases it."
            yield Finding(code="undefined_metric", message=message)
        elif np.isnan(mean):
            yield metric.undefined()
        elif np.isnan(folds).any():
            message = f"{metric.name} has no value on some one-row folds; its mean is the pooled value."
            yield Finding(code="undefined_metric", message=message)


def _at_grid_edge(study: Study, cv_run: CvRun) -> Iterator[Finding]:
    """Warn where the winner's value is at an end of the grid, unless another value tied with it."""
    winner = study.candidates[cv_run.winner]
    merits = merit(study.metrics[0], cv_run.scores.deciding(cv_run.ranks_pooled))
    for name, value in winner.params.items():
        if isinstance(value, bool) or not isinstance(value, int | float) or name == "random_state":
            continue
        alternatives = {
            number: candidate.params[name]
            for number, candidate in enumerate(study.candidates)
            if candidate.algorithm == winner.algorithm and candidate.params.get(name, value) != value
        }
        numbers = {other for other in alternatives.values() if isinstance(other, int | float)}
        if not numbers or merits[list(alternatives)].max() >= merits[cv_run.winner]:
            continue
        unbounded = None in alternatives.values()
        if value < min(numbers) and value not in (0, _SMALLEST.get(name)):
            end, further = "smallest", "smaller"
        elif value > max(numbers) and value != _LARGEST.get(name) and not unbounded:
            end, further = "largest", "larger"
        else:
            continue
        message = f"The winner has the {end} {name} of the grid, {value}; a {further} one may do better."
        yield Finding(code="best_at_grid_edge", message=message)
