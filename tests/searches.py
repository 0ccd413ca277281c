"""Searches of known length, for tests that disturb one while it runs."""

from contextlib import closing

from sqlalchemy import func, select

from foldwise.storage.database import Database
from foldwise.storage.schema import checkpoints
from tests.servers import eventually

IRIS = {"dataset_id": "iris", "target": "target"}
QUICK = IRIS | {"algorithm": "naive_bayes", "split": {"k": 2}}
# A few seconds, in 120 fits. scikit-learn's boosting is used because it is slow.
MEDIUM = IRIS | {
    "algorithm": "gradient_boosting",
    "params": {"n_estimators": 6},
    "grid": {"max_depth": [1, 2, 3]},
    "split": {"k": 10, "repeats": 4},
}
# Many minutes.
ENDLESS = MEDIUM | {"params": {"n_estimators": 100}, "split": {"k": 10, "repeats": 100}}
# So that a lost job is noticed, and work is saved, within a test's patience.
HASTY = {"lease_seconds": 2, "checkpoint_seconds": 0.05}


def post(client, request, wait=0):
    answer = client.post("/cv-jobs", json=request, params={"wait": wait})
    assert answer.status_code in (201, 202), answer.text
    return answer.json()


def get(client, job, wait=0):
    return client.get(f"/cv-jobs/{job['id']}", params={"wait": wait}).json()


def under_way(client, job):
    return eventually(lambda: (now := get(client, job))["progress"]["done"] and now)


def numbers(client, job):
    """All that a finished search found."""
    job = get(client, job, wait=150)
    assert job["status"] == "succeeded", job["error"]
    lists = [client.get(f"/cv-jobs/{job['id']}/{name}").json() for name in ("candidates", "predictions")]
    return job["result"] | {"tree_id": None, "model_id": None}, lists


def checkpointed(server):
    with closing(Database(server.database_url)) as db, db.read() as connection:
        eventually(lambda: connection.scalar(select(func.count()).select_from(checkpoints)))
