"""Predict with a search's winner, refitted on all rows."""

import pickle

import numpy as np
from anyio.to_thread import run_sync

from foldwise.domain.core.errors import Conflict, InvalidInput
from foldwise.domain.learners.estimators import FittedEstimator
from foldwise.domain.learners.sklearn import cause_of
from foldwise.ingest.inputs import InputReader
from foldwise.jobs.kinds.cv_job import refit_winner
from foldwise.usecases import jobs
from foldwise.usecases.prediction import Answer, Ask, read_inputs
from foldwise.usecases.service import Service
from foldwise.usecases.tree_prediction import Predictor

_CACHED_AS = "winner"


class EstimatorPredictor:
    def __init__(self, model: FittedEstimator) -> None:
        self.model = model
        self.reader = InputReader(model.features, {feature.name for feature in model.features})

    def answer(self, service: Service, ask: Ask) -> Answer:
        if ask.explain:
            raise InvalidInput("explain follows a path through a tree, and this job's winner is not one.")
        inputs = read_inputs(service, self.reader, ask)
        table = inputs.table
        n_cells = table.n_rows * self.model.encoder.cells_per_row
        service.settings.check("max_encoded_cells", n_cells, f"One-hot coding makes {n_cells:,} cells")
        try:
            predictions = self.model.predict(table.columns, np.arange(table.n_rows, dtype=np.int32))
        except ValueError as error:
            raise InvalidInput(f"The model cannot take these rows: {cause_of(error)}") from None
        return Answer(self.model.target, predictions, inputs)


async def refitted_winner(service: Service, id: str) -> Predictor | EstimatorPredictor:
    """It is kept in memory only: the same job always refits to the same model."""
    job = await run_sync(jobs.succeeded, service, "cv_job", id)
    if job.request["algorithm"] == "external":
        raise Conflict("This job scored predictions made elsewhere, so it has no model to predict with.")
    predictor: Predictor | EstimatorPredictor | None = service.cache.get(id, _CACHED_AS)
    if predictor is None:
        model = await service.runner.call(refit_winner, job)

        def keep() -> Predictor | EstimatorPredictor:
            made = EstimatorPredictor(model) if isinstance(model, FittedEstimator) else Predictor(model)
            # Pickled only to learn its size.
            service.cache.put(id, _CACHED_AS, made, 2 * len(pickle.dumps(model)))
            return made

        predictor = await run_sync(keep)
    return predictor
