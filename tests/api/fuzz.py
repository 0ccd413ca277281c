"""Schemathesis on every operation. Too slow for `make test`, so .ci/run names this file."""

from contextlib import suppress

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.core.control import SkipTest
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.searches import IRIS, post
from tests.servers import Server, new_database

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its limits keep a request that happens to be valid from running long."""
    folder = tmp_path_factory.mktemp("fuzz")
    with new_database(folder) as url:
        server = Server(folder, url, max_fits=200, max_resampled_rows=10**6, max_job_seconds=60)
        yield server
        server.stop()
    assert "met a fault" not in server.log, server.log[server.log.index("met a fault") :][:5000]


@pytest.fixture(scope="module")
def real_ids(server):
    job = post(server.client, IRIS | {"grid": {"max_depth": [1, 3]}}, wait=120)
    split = server.client.post("/splits", json=IRIS).json()
    return {
        "datasets": "iris",
        "splits": split["id"],
        "cv-jobs": job["id"],
        "trees": job["result"]["tree_id"],
        "models": job["result"]["model_id"],
    }


def fuzz(operation, mode, real_ids):
    @given(operation.as_strategy(generation_mode=mode))
    @settings(
        max_examples=25,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    def call(case):
        # Random ids and names would stop every request at a 404.
        if case.method != "DELETE" and "id" in (case.path_parameters or ()):
            case.path_parameters["id"] = real_ids[case.path.split("/")[1]]
        if isinstance(case.body, dict):
            case.body |= {name: value for name, value in IRIS.items() if isinstance(case.body.get(name), str)}
        case.call_and_validate(checks=CHECKS, timeout=120)

    # Some operations take nothing that could be made invalid.
    with suppress(Unsatisfiable, SkipTest):
        call()


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_no_server_error_and_no_answer_outside_the_document(server, real_ids, subtests, mode):
    for found in schemathesis.openapi.from_url(f"{server.url}/openapi.json").get_all_operations():
        with subtests.test(found.ok().label):
            fuzz(found.ok(), mode, real_ids)
