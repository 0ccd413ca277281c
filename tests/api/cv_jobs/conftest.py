import pandas as pd
import pytest

from tests.shared_files import shared_file


class Searches:
    """/cv-jobs as a user calls it. A table is a dataset's id, a file name in ../shared/data, or columns."""

    def __init__(self, client):
        self.client = client

    def upload(self, table):
        if isinstance(table, str) and not table.endswith(".csv"):
            return table
        if isinstance(table, str):
            content = shared_file(f"data/{table}").read_bytes()
        else:
            content = pd.DataFrame(table).to_csv(index=False)
        return self.client.post("/datasets", content=content).raise_for_status().json()["id"]

    def post(self, table, target="target", **fields):
        body = {"dataset_id": self.upload(table), "target": target, **fields}
        return self.client.post("/cv-jobs?wait=200", json=body)

    def job(self, table, target="target", **fields):
        answer = self.post(table, target, **fields)
        assert answer.status_code == 201, answer.text
        assert answer.json()["status"] == "succeeded", answer.json()["error"]
        return answer.json()

    def result(self, table, target="target", **fields):
        return self.job(table, target, **fields)["result"]

    def refusal(self, table, target="target", **fields):
        answer = self.post(table, target, **fields)
        assert answer.status_code == 422, answer.text
        return answer.json()["detail"]

    def items(self, job, part):
        return self.client.get(f"/cv-jobs/{job['id']}/{part}?limit=10000").raise_for_status().json()["items"]

    @staticmethod
    def warnings(result):
        return {warning["code"]: warning["message"] for warning in result["warnings"]}


@pytest.fixture
def searches(client):
    return Searches(client)
