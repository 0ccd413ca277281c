"""Work that plainly cannot end within the hour is refused, and other work says early how long it may take."""

import numpy as np
import pytest

from foldwise.render.csv import write_csv
from tests.calls import answer, refusal
from tests.searches import ENDLESS, IRIS


def test_an_svm_on_many_rows_is_refused_unless_its_classes_are_easy_to_separate(client):
    random = np.random.default_rng(0)
    side = random.integers(2, size=200_000)
    table = {"x": 20 * side + random.normal(size=len(side)), "easy": side, "noise": random.permutation(side)}
    dataset_id = answer(client.post("/datasets", content=write_csv(table)), 201)["id"]
    search = {"dataset_id": dataset_id, "features": ["x"], "algorithm": "svm"}

    detail = refusal(client.post("/cv-jobs", json=search | {"target": "noise"}))
    assert all(words in detail for words in ("hours", "FOLDWISE_MAX_JOB_SECONDS", "lightgbm"))
    answer(client.post("/cv-jobs", json=search | {"target": "easy"}), 202)
    client.delete(f"/datasets/{dataset_id}?cascade=true")


def test_a_job_has_seconds_left_from_its_first_answer(client):
    job = answer(client.post("/cv-jobs", json=ENDLESS), 202)
    assert answer(client.post(f"/cv-jobs/{job['id']}/cancel"))["progress"]["seconds_left"] is None
    assert job["progress"]["seconds_left"] > 0


@pytest.mark.parametrize("route", ["/cv-jobs", "/models"])
@pytest.mark.parametrize("algorithm", ["random_forest", "gradient_boosting"])
def test_a_billion_trees_are_refused_with_their_cost(client, route, algorithm):
    request = IRIS | {"algorithm": algorithm, "params": {"n_estimators": 10**9}}
    detail = refusal(client.post(f"{route}?wait=0", json=request))
    assert "would take roughly" in detail and "a lower n_estimators" in detail
