import html
import json
import re

from tests.jobs_to_view import SCRIPT, finished_job, uploaded
from tests.servers import eventually

IRIS = {"dataset_id": "iris", "target": "target"}


def report_of(client, job):
    response = client.get(f"/cv-jobs/{job['id']}/report")
    assert response.status_code == 200, response.text
    assert response.headers["content-security-policy"].startswith("default-src 'none'; style-src 'sha256-")
    return response.text


def test_the_report_leads_with_the_estimate_and_the_warnings(client):
    rows = [{"id": n, "x": n // 10, "y": "ab"[n >= 30]} for n in range(40)]
    require = [{"metric": "accuracy", "max": 0.9}]
    job = finished_job(client, uploaded(client, rows), "y", split={"k": 5}, require=require)
    page = report_of(client, job)
    in_order = [
        "expect roc_auc of 1.00",
        "against 0.500 for the best constant guess",
        "accuracy must be at most 0.9, but is 1.000",
        "Warning:",
        "<img",
        "<code>x &lt;= 2.5*</code>",
        "The request",
    ]
    places = [page.index(part) for part in in_order]
    assert places == sorted(places)
    assert SCRIPT not in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_the_request_in_the_report_gives_the_same_numbers(client):
    job = finished_job(
        client, "wine", grid={"max_depth": [1, None]}, test={"seed": 3}, split={"k": 3}, seed=7
    )
    shown = re.search(r'<pre id="request"[^>]*>(.*?)</pre>', report_of(client, job), re.DOTALL)[1]
    again = finished_job(client, **json.loads(html.unescape(shown)))
    assert again["result"] | {"tree_id": None, "model_id": None} == job["result"] | {
        "tree_id": None,
        "model_id": None,
    }


def test_the_report_says_why_one_se_passed_over_the_best_score(client):
    job = finished_job(client, "iris", grid={"max_depth": [2, 3]}, select="one_se", split={"k": 3})
    assert "within one standard error" in report_of(client, job)


def test_a_branch_that_no_row_took_has_its_rule(client):
    cells = [("p", "u", "a"), ("p", "v", "b"), ("q", "u", "c"), ("q", "v", "c"), ("q", "w", "c")]
    rows = [dict(zip("xzy", row, strict=True)) for row in cells * 4]
    page = report_of(
        client, finished_job(client, uploaded(client, rows), "y", algorithm="id3", split={"k": 2})
    )
    assert "All of them" in page
    assert "<code>z = w</code>" in page


def test_a_report_needs_no_tree(client):
    job = finished_job(client, "iris", algorithm="naive_bayes", split={"k": 2})
    assert "The tree" not in report_of(client, job)


def test_the_index_names_the_algorithm_that_won(client):
    job = finished_job(client, "iris", grid={"algorithm": ["dummy", "naive_bayes"]}, split={"k": 2})
    assert "· naive_bayes ·" in client.get("/").text.partition(job["id"])[2].partition("</li>")[0]


def test_a_running_job_shows_its_progress_until_it_is_cancelled(client):
    endless = {"algorithm": "random_forest", "params": {"n_estimators": 20}, "split": {"repeats": 200}}
    job = client.post("/cv-jobs", json=IRIS | endless).json()
    try:
        page = eventually(lambda: "<progress value=" in (page := report_of(client, job)) and page)
        assert 'http-equiv="refresh"' in page
        assert client.get(f"/cv-jobs/{job['id']}/plots/grid.svg").status_code == 409
        assert f'href="cv-jobs/{job["id"]}/report"' in client.get("/").text
    finally:
        client.post(f"/cv-jobs/{job['id']}/cancel")
    page = report_of(client, job)
    assert "was cancelled" in page
    assert "refresh" not in page


def test_a_failed_job_shows_the_cause(client):
    every_fit_fails = {"algorithm": "naive_bayes", "params": {"priors": [0.5, 0.5]}, "split": {"k": 2}}
    job = client.post("/cv-jobs?wait=120", json=IRIS | every_fit_fails).json()
    assert job["status"] == "failed"
    assert job["error"] in html.unescape(report_of(client, job))


def test_an_unknown_job_has_no_report(client):
    assert client.get("/cv-jobs/nothing/report").status_code == 404
