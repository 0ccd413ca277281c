import html
import json
import re
from base64 import b64decode

import pytest

from tests.jobs_to_view import SCRIPT, finished_job, uploaded
from tests.servers import eventually

IRIS = {"dataset_id": "iris", "target": "target"}
BROWSER = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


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


def test_the_confusion_matrix_says_how_often_a_row_is_counted(client):
    job = finished_job(client, "iris", split={"k": 2, "repeats": 5})
    note = "Each row was tested, and is counted, 5 times."
    page = report_of(client, job)
    assert note in page
    assert sum(map(int, re.findall(r'<td class="shade-\d">(\d+)', page))) == 5 * 150
    assert note in client.get(f"/cv-jobs/{job['id']}/plots/confusion.svg").text


def test_the_rules_show_short_thresholds_on_a_table_of_long_numbers(client):
    job = finished_job(client, "diabetes_progression", params={"max_depth": 3}, split={"k": 2})
    decimals = re.findall(r"<code>\w+ &[lg]t;=? -?0\.(\d+)", report_of(client, job))
    assert 0 < max(map(len, decimals)) <= 8


def test_a_report_needs_no_tree(client):
    job = finished_job(client, "iris", algorithm="naive_bayes", split={"k": 2})
    assert "The tree" not in report_of(client, job)


def test_the_index_names_the_algorithm_that_won(client):
    job = finished_job(client, "iris", grid={"algorithm": ["dummy", "naive_bayes"]}, split={"k": 2})
    assert "· naive_bayes ·" in client.get("/").text.partition(job["id"])[2].partition("</li>")[0]


def test_a_running_job_shows_its_progress_until_it_is_cancelled(client):
    endless = {"grid": {"algorithm": ["random_forest"]}, "split": {"repeats": 1000}}
    job = client.post("/cv-jobs", json=IRIS | endless).json()
    try:
        page = eventually(lambda: "<progress value=" in (page := report_of(client, job)) and page)
        assert 'http-equiv="refresh"' in page
        assert client.get(f"/cv-jobs/{job['id']}/plots/grid.svg").status_code == 409
        index = client.get("/").text
        assert (
            "· random_forest ·" in index.partition(f'href="cv-jobs/{job["id"]}/report"')[2].split("</li>")[0]
        )
        assert "refresh" not in index
    finally:
        client.post(f"/ui/jobs/{job['id']}/cancel")
    page = report_of(client, job)
    assert "was cancelled" in page
    assert "refresh" not in page


def test_a_failed_job_shows_the_cause(client):
    every_fit_fails = {"algorithm": "naive_bayes", "params": {"priors": [0.5, 0.5]}, "split": {"k": 2}}
    job = client.post("/cv-jobs?wait=120", json=IRIS | every_fit_fails).json()
    assert job["status"] == "failed"
    assert job["error"] in html.unescape(report_of(client, job))


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [
        (BROWSER["Accept"], "text/html; charset=utf-8"),
        ("*/*", "application/problem+json"),
        ("application/json, text/html", "application/problem+json"),
        ("text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", "application/problem+json"),
    ],
)
def test_only_a_browser_gets_an_error_as_a_page(client, accept, media_type):
    answer = client.get("/cv-jobs/<b>/report", headers={"Accept": accept})
    assert (answer.status_code, answer.headers["content-type"]) == (404, media_type)
    assert ("&lt;b&gt;" if "html" in media_type else "<b>") in answer.text


def test_a_browser_gets_links_that_work_and_a_saved_copy_has_none(client):
    job = finished_job(client, "iris", split={"k": 2})
    address = f"/cv-jobs/{job['id']}/report"
    page = client.get(address, headers=BROWSER)
    links = {page.url.join(link).path for link in re.findall(r'<a [^>]*href="([^"#]+)"', page.text)}
    assert {"/", f"/cv-jobs/{job['id']}", f"/models/{job['result']['model_id']}"} <= links
    assert all(client.get(link).is_success for link in links - {address})

    copy = client.get(address, params={"download": True}, headers=BROWSER)
    assert copy.headers["content-disposition"].startswith("attachment")
    assert not re.search(r'<script|<form|href="(?!data:|#)', copy.text)


def test_the_index_lists_every_job_by_name_in_pages(client):
    names = [f"paged <{number}>" for number in range(21)]
    for name in names:
        client.post("/cv-jobs", json=IRIS | {"name": name, "split": {"method": "holdout"}})
    first = client.get("/").text
    second = client.get("/" + re.search(r'href="(\?cursor=\d+)"', first)[1]).text
    assert re.findall(r">(paged .*?)</a>", first + second) == [html.escape(name) for name in reversed(names)]


def test_an_ambiguous_file_is_refused_with_its_option_in_view(client):
    file = {"file": ("days.csv", b"day,y\n01/02/2024,1\n03/04/2024,2\n")}
    refused = client.post("/ui/tables", files=file, data={"sheet": ""})
    assert refused.status_code == 422
    assert re.findall(r'<select id="(\w+)"', refused.text.partition("<details")[0]) == ["date_order"]

    page = client.post("/ui/tables", files=file, data={"date_order": "dmy"}, follow_redirects=True)
    assert "2024-02-01 to 2024-04-03" in page.text


def selected_in(form):
    return dict(re.findall(r'<select id="(\w+)"(?:(?!</select>).)*?value="(\w+)" selected', form, re.DOTALL))


def started_from_form(client, dataset_id, fields):
    answer = client.post(f"/ui/tables/{dataset_id}", data=fields)
    assert answer.status_code == 303, answer.text
    return client.post(f"/cv-jobs/{answer.headers['location'].split('/')[-2]}/cancel").json()


def test_the_form_sets_the_plan_and_the_metric_and_is_filled_in_again(client):
    rows = [{"two\nlines": n % 2, "ward": f"w{n % 5}", "x": n % 7, "z": n % 3} for n in range(40)]
    dataset_id = uploaded(client, rows)
    fields = {"target": "0", "exclude": "3", "metric": "f1", "method": "kfold", "k": "3", "group_by": "1"}
    job = started_from_form(client, dataset_id, fields | {"order_by": "2", "more": '{"seed": 7}'})
    assert (job["algorithm"], job["target"], job["features"]) == ("auto", "two\nlines", ["x"])
    assert (job["metrics"], job["split"]["k"], job["split"]["group_by"], job["seed"]) == (
        ["f1"],
        3,
        "ward",
        7,
    )

    form = client.get(f"/ui/tables/{dataset_id}", params={"like": job["id"]}).text
    assert (
        selected_in(form).items()
        >= {"target": "0", "metric": "f1", "method": "kfold", "group_by": "1"}.items()
    )
    assert re.findall(r'name="exclude" value="(\d)"[^>]* checked', form) == ["3"]
    assert '"seed": 7' in html.unescape(form)


def test_a_job_from_the_api_runs_again_from_the_form_with_the_same_numbers(client):
    asked = {"grid": {"max_depth": [1, 2]}, "exclude": ["proline"], "seed": 3}
    job = finished_job(client, "wine", split={"method": "holdout", "test_size": 0.4}, **asked)
    form = client.get("/ui/tables/wine", params={"like": job["id"]}).text
    fields = selected_in(form) | {
        "exclude": re.findall(r'name="exclude" value="(\d+)"[^>]* checked', form),
        "more": html.unescape(re.search(r'name="more"[^>]*>(.*?)</textarea>', form)[1]),
    }
    report = client.post("/ui/tables/wine", data=fields).headers["location"]
    again = client.get(f"/cv-jobs/{report.split('/')[-2]}?wait=120").json()
    assert (again["features"], again["split"]) == (job["features"], job["split"])
    assert again["result"]["estimate"] == job["result"]["estimate"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"target": ""}, "Choose the column"),
        ({"target": "99"}, "no column at position"),
        ({"metric": "roc_auc", "task": "regression"}, "is for classification"),
        ({"k": "1"}, "split.k should be"),
        ({"more": "[1]"}, "must be a JSON object"),
        ({"more": "{"}, "is not valid JSON"),
    ],
)
def test_a_refused_form_comes_back_with_the_cause_and_what_was_typed(client, fields, cause):
    answer = client.post("/ui/tables/iris", data={"target": "4", "name": '"><i>'} | fields)
    assert answer.status_code == 422
    assert cause in answer.text
    assert 'value="&#34;&gt;&lt;i&gt;"' in answer.text


def test_a_predicted_file_shows_its_warnings_and_downloads_as_text(client):
    rows = [{"colour": ["red", "blue"][n % 2], "y": ["=1+1", "<b>"][n % 2]} for n in range(20)]
    job = finished_job(client, uploaded(client, rows), "y", split={"k": 2})
    address = f"/ui/jobs/{job['id']}/predict"
    file = {"file": ("new.csv", b"id,colour\n007,red\n008,blue\n009,green\n")}

    page = client.post(address, files=file, data={"keep": "id"}).text

    assert "has not seen" in page
    assert "<b>" not in page
    lines = b64decode(re.search(r'href="data:text/csv;base64,([^"]*)', page)[1]).decode().splitlines()
    assert lines[:3] == ["id,predicted_y,probability_<b>,probability_=1+1", "007,'=1+1,0,1", "008,<b>,1,0"]
    refused = client.post(address, files={"file": ("new.csv", b"id\n1\n")})
    assert refused.status_code == 422
    assert 'needs the column "colour"' in html.unescape(refused.text)


def test_the_form_to_predict_names_every_absent_column(client):
    job = finished_job(client, "iris", algorithm="naive_bayes", split={"k": 2})
    file = {"file": ("new.csv", b"sepal length (cm),sepal width (cm)\n5.1,3.5\n")}
    page = html.unescape(client.post(f"/ui/jobs/{job['id']}/predict", files=file).text)
    assert '"petal length (cm)", "petal width (cm)", which are absent' in page
