"""What a finished cross-validation job holds besides its result."""

from collections.abc import Sequence
from dataclasses import replace

from foldwise.domain.core.arrays import Floats, Rows
from foldwise.domain.core.schema import Label
from foldwise.domain.core.table import Column, columns_at
from foldwise.domain.evaluation.estimates.optimism import recovered_optimism
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.evaluation.request import RowPrediction
from foldwise.domain.evaluation.result import CandidateResult, Estimate
from foldwise.domain.evaluation.search.cv_results import CvResults
from foldwise.jobs.kinds.cv_job import CANDIDATES, NESTED_PREDICTIONS, PREDICTIONS
from foldwise.render.labels import labels_of
from foldwise.render.search_tables import candidates_csv, predictions_csv
from foldwise.usecases import jobs
from foldwise.usecases.paging import Page, Window
from foldwise.usecases.service import Service


def fold_record(service: Service, job_id: str) -> OutOfFold:
    return OutOfFold.from_bytes(jobs.blob(service, jobs.SEARCHES, job_id, PREDICTIONS))


def record_to_compare(service: Service, job_id: str) -> OutOfFold:
    """Return the job's predictions for its outer folds if it has any, else those of its winner."""
    job = jobs.succeeded(service, jobs.SEARCHES, job_id)
    assert job.result is not None
    if job.result["nested"] is not None:
        return OutOfFold.from_bytes(service.blob(job_id, NESTED_PREDICTIONS))
    record = OutOfFold.from_bytes(service.blob(job_id, PREDICTIONS))
    if record.optimism or job.result["n_candidates"] == 1:
        return record
    estimate = Estimate.model_validate(job.result["estimate"])
    return replace(
        record, optimism=recovered_optimism(all_candidates(service, job_id), estimate, job.request["seed"])
    )


def all_candidates(service: Service, job_id: str) -> CvResults:
    return CvResults.from_bytes(jobs.blob(service, jobs.SEARCHES, job_id, CANDIDATES))


def list_candidates(service: Service, job_id: str, window: Window) -> Page[CandidateResult]:
    cv_results = all_candidates(service, job_id)
    places, next_cursor = window.of(len(cv_results.params))
    return Page(items=[cv_results.at(place) for place in places], next_cursor=next_cursor)


def list_predictions(
    service: Service, job_id: str, window: Window, keep: Sequence[str]
) -> Page[RowPrediction]:
    record = fold_record(service, job_id)
    places, next_cursor = window.of(len(record.y))
    part = slice(places.start, places.stop)
    classes = record.target.classes

    def labels(values: Floats) -> list[Label]:
        return [classes[int(code)] for code in values] if classes else values.tolist()

    rows = record.fold_index.rows[part]
    y_pred, y_score = record.answers(part)
    kept = {column.name: labels_of(column) for column in _kept_columns(service, job_id, keep, rows)}
    columns = (
        rows.tolist(),
        record.fold_index.fold_numbers[part].tolist(),
        labels(y_pred),
        [None] * len(rows) if y_score is None else y_score.tolist(),
        labels(record.y[part]),
        [{name: cells[at] for name, cells in kept.items()} or None for at in range(len(rows))],
    )
    items = [
        RowPrediction(row=row, fold=fold, y_pred=predicted, y_score=score, y_true=truth, kept=cells)
        for row, fold, predicted, score, truth, cells in zip(*columns, strict=True)
    ]
    return Page(items=items, next_cursor=next_cursor)


def export_candidates(service: Service, job_id: str) -> bytes:
    return candidates_csv(all_candidates(service, job_id))


def export_predictions(service: Service, job_id: str, keep: Sequence[str]) -> bytes:
    record = fold_record(service, job_id)
    return predictions_csv(record, _kept_columns(service, job_id, keep, record.fold_index.rows))


def _kept_columns(service: Service, job_id: str, keep: Sequence[str], rows: Rows) -> Sequence[Column]:
    if not keep:
        return ()
    table = service.table(jobs.get(service, jobs.SEARCHES, job_id).request["dataset_id"])
    return columns_at(map(table.column, keep), rows)
