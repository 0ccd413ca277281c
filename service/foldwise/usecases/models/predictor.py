"""A stored model, held in memory and ready to answer requests for predictions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from anyio.to_thread import run_sync

from foldwise.domain.core.errors import Conflict, InvalidInput
from foldwise.domain.core.workload import SMALL_CELLS, require_worker
from foldwise.domain.evaluation.request import EXTERNAL
from foldwise.domain.inspection.training_ranges import Ranges, RowChecker
from foldwise.domain.learners.codec import decode_model
from foldwise.domain.learners.model import Model
from foldwise.ingest.inputs import InputReader, Inputs
from foldwise.ingest.notation import Notation
from foldwise.jobs.kinds.cv_job import store_missing_winner
from foldwise.render.explanations import explain
from foldwise.storage.models import MODEL
from foldwise.usecases import jobs, resources
from foldwise.usecases.models.batches import inputs_at
from foldwise.usecases.models.prediction import PredictionCall, PredictionResult, read_inputs
from foldwise.usecases.models.records import ModelKind
from foldwise.usecases.models.training_data import load_intervals, load_ranges
from foldwise.usecases.service import Service

_MODEL_ID = "model_id"
_BATCH_CELLS = 2**21
# What the server predicts by itself with a model whose rows are slow, such as an SVM.
_FEW_ROWS = 1_000


def reader_for(model: Model, notation: Notation | None = None) -> InputReader:
    """Columns that the model never reads are ignored like any other extra column."""
    used = [model.features[position] for position in model.used_features]
    return InputReader(used, {feature.name for feature in used}, notation)


def require_worker_if_heavy(model: Model, n_rows: int, *, explain: bool = False) -> None:
    """Move the request to a worker if predicting so many rows takes much memory or time."""
    n_cells = n_rows * max(len(model.target.classes), 1)
    is_slow = explain or not model.predicts_quickly
    if n_cells > SMALL_CELLS or (is_slow and n_rows > _FEW_ROWS):
        require_worker()


class Predictor:
    def __init__(self, id: str, model: Model, notation: Notation | None, ranges: Ranges) -> None:
        self.id = id
        self.model = model
        self.reader = reader_for(model, notation)
        self.checker = RowChecker([model.features[at].name for at in model.used_features], ranges)
        # A kernel loads on its first call. That must happen here, in a thread, and not in the event loop.
        model.predict_dummy_row()

    def answer(self, service: Service, call: PredictionCall) -> tuple[Iterator[PredictionResult], int]:
        """The results for batches of rows, each computed when it is asked for, and their number."""
        model = self.model
        if call.contributions:
            # Even one row visits every node of every tree.
            require_worker()
        inputs = read_inputs(service, self.reader, call)
        n_rows = inputs.table.n_rows
        cells_per_row = max(len(model.target.classes), 1)
        require_worker_if_heavy(model, n_rows, explain=call.explain)
        if call.contributions:
            n_cells = n_rows * len(model.features)
            service.settings.check("max_encoded_cells", n_cells, f"There would be {n_cells:,} contributions")
            cells_per_row += len(model.features)
        if findings := self.checker.findings(inputs.table):
            inputs = replace(inputs, findings=[*inputs.findings, *findings])
        paths = None
        if call.explain:
            if model.tree is None:
                raise InvalidInput("explain follows a path through a single tree, and this model is not one.")
            paths = explain(model.tree, model.tree_inputs(inputs.table))
        size = max(1, _BATCH_CELLS // cells_per_row)
        if n_rows <= size:
            return iter([self._predict(service, call, inputs, paths)]), 1
        batches = [slice(start, start + size) for start in range(0, n_rows, size)]
        results = (self._predict(service, call, inputs_at(inputs, at), paths and paths[at]) for at in batches)
        return results, len(batches)

    def _predict(
        self, service: Service, call: PredictionCall, inputs: Inputs, paths: list[list[str]] | None
    ) -> PredictionResult:
        model = self.model
        predictions = model.predict(inputs.table, threads=service.settings.threads)
        result = PredictionResult(model.target, predictions, inputs, paths)
        if call.interval is not None:
            conformal = load_intervals(service, self.id, model, self.reader)
            predicted = predictions.values[predictions.index[0], 0]
            result = replace(result, intervals=conformal.around(predicted, inputs.table, call.interval))
        return self._with_contributions(service, result) if call.contributions else result

    def _with_contributions(self, service: Service, result: PredictionResult) -> PredictionResult:
        """Explain the number, the positive class or, past two classes, each row's predicted class."""
        target = self.model.target
        table = result.inputs.table
        names = [feature.name for feature in self.model.features]
        if len(target.classes) > 2:
            classes = result.decisions()
        else:
            classes = np.full(table.n_rows, target.positive or 0, np.int32)
        contributions = self.model.contributions(table, classes, service.settings.threads)
        return replace(result, contributions=contributions, features=names)


async def load_predictor(service: Service, kind: ModelKind, id: str) -> Predictor:
    def load() -> Predictor:
        row = jobs.succeeded(service, kind, id)
        blob = service.blob(id, MODEL, "model")
        # An imported model has no training file whose notation could be followed.
        dataset = resources.get(service, "dataset", row.dataset_id) if row.dataset_id else None
        notation = Notation.of_record(dataset.record) if dataset else None
        model = decode_model(row.kind, blob)
        predictor = Predictor(id, model, notation, load_ranges(service, row, model))
        service.cache.put(id, MODEL, predictor, 10_000 + 4 * len(blob))
        return predictor

    cached: Predictor | None = service.cache.get(id, MODEL)
    # Another replica may have deleted it.
    if cached is not None and await jobs.quick_read(service, lambda: service.exists(kind.name, id)):
        return cached
    return await run_sync(load)


async def load_winner(service: Service, job_id: str) -> Predictor:
    model_id: str | None = service.cache.get(job_id, _MODEL_ID)
    if model_id is None or not await jobs.quick_read(service, lambda: service.exists("cv_job", job_id)):
        job = await run_sync(jobs.succeeded, service, jobs.SEARCHES, job_id)
        if job.request["algorithm"] == EXTERNAL:
            raise Conflict("This job scored predictions made elsewhere, so it has no model to predict with.")
        assert job.result is not None
        model_id = job.result.get("model_id")
        if model_id is None:
            require_worker()
            model_id = await run_sync(store_missing_winner, service, job)
        service.cache.put(job_id, _MODEL_ID, model_id, 200)
    return await load_predictor(service, jobs.MODELS, model_id)
