"""Uploads a table, searches, and prints the predictions. Arguments: a server URL and a CSV file."""

import json
import sys
from pathlib import Path

from generated import Client, models
from generated.api.cv_jobs import create_cv_job
from generated.api.datasets import create_dataset
from generated.api.models import get_model, predict_with_model
from generated.types import File

url, table = sys.argv[1:]
with Client(url, httpx_args={"trust_env": False}) as client, Path(table).open("rb") as file:
    dataset = create_dataset.sync(client=client, body=models.CreateDatasetFilesBody(file=File(file, table)))
    search = models.SearchRequest(dataset_id=dataset.id, target="y")
    job = create_cv_job.sync(client=client, body=search, wait=170)
    model = get_model.sync(job.result.model_id, client=client)
    rows = models.PredictWithModelJsonPredictRequest.from_dict({"rows": [{"x": 1}, {"x": 8}]})
    print(json.dumps(predict_with_model.sync(model.id, client=client, body=rows).to_dict()))
