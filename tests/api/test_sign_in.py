"""Signing in from a browser. Each application stands for a replica, and answers in this process."""

import time
from html import unescape

import pytest
from fastapi.testclient import TestClient

from foldwise.api.app import create_app
from foldwise.api.pages.sessions import session_token
from foldwise.settings import Settings

SITE = "http://team.example:8000"
BROWSER = {"Accept": "text/html", "Origin": SITE}


@pytest.fixture(scope="module")
def new_app(tmp_path_factory):
    database_url = f"sqlite:///{tmp_path_factory.mktemp('sign_in') / 'foldwise.db'}"
    apps = []

    def new(**settings):
        apps.append(create_app(Settings(database_url=database_url, workers=0, **settings), has_gate=False))
        return apps[-1]

    yield new
    for app in apps:
        app.state.service.close()


@pytest.fixture(scope="module")
def app(new_app):
    return new_app(api_keys="full-secret", read_keys="read-secret")


def browser_for(app, key=None):
    browser = TestClient(app, SITE, headers=BROWSER, follow_redirects=False)
    if key:
        assert browser.post("/sign-in", data={"key": key}).status_code == 303
    return browser


def test_a_browser_is_asked_for_a_key_and_sent_on_to_its_page(app):
    browser = browser_for(app)
    asked = browser.get("/datasets/iris/rows?limit=1")
    assert asked.status_code == 401
    assert 'action="../../sign-in"' in asked.text
    assert 'name="wanted" value="datasets/iris/rows?limit=1"' in asked.text

    answer = browser.post("/sign-in", data={"key": " full-secret ", "wanted": "datasets/iris/rows?limit=1"})
    assert answer.headers["location"] == "./datasets/iris/rows?limit=1"
    cookie = answer.headers["set-cookie"]
    assert "secret" not in cookie
    assert "HttpOnly" in cookie
    assert "Secure" not in cookie
    assert browser.get("/datasets/iris").headers["cache-control"] == "private"

    browser.post("/sign-out")
    assert browser.get("/datasets/iris").status_code == 401


@pytest.mark.parametrize(
    "wanted",
    [
        "//other.example",
        "https://other.example",
        "/\\other.example",
        "../x",
        "a/../../x",
        "%2e%2e/x",
        "a\r\nb",
    ],
)
def test_the_sign_in_leads_nowhere_else(app, wanted):
    answer = browser_for(app).post("/sign-in", data={"key": "full-secret", "wanted": wanted})
    assert answer.headers["location"] == "./"


@pytest.mark.parametrize(("key", "status"), [("", 403), ("full", 403), ("密钥", 403), ("k" * 40_000, 413)])
def test_a_wrong_key_gets_no_cookie(app, key, status):
    answer = browser_for(app).post("/sign-in", data={"key": key})
    assert (answer.status_code, answer.headers.get("set-cookie")) == (status, None)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://team.example:8001"},
        {"Origin": "null"},
        {"Origin": ""},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_another_site_can_post_nothing(app, headers):
    browser = browser_for(app, "full-secret")
    for path in "/ui/tables/iris", "/sign-out", "/sign-in":
        answer = browser.post(path, data={"target": "4", "key": "full-secret"}, headers=headers)
        assert answer.status_code == 403
        assert "Foldwise's own pages" in unescape(answer.text)


def test_another_site_can_link_to_a_page_but_not_embed_it(app):
    browser = browser_for(app, "full-secret")
    del browser.headers["Origin"]
    for destination, status in ("document", 200), ("image", 403), ("iframe", 403):
        headers = {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": destination}
        assert browser.get("/", headers=headers).status_code == status
    assert browser.post("/ui/tables/iris", data={"target": "4"}).status_code == 403


def test_a_session_can_do_no_more_than_the_pages_and_its_key(app):
    full, reader = browser_for(app, "full-secret"), browser_for(app, "read-secret")
    report = full.post("/ui/tables/iris", data={"target": "4"}).headers["location"]
    job_id = report.split("/")[-2]
    assert full.delete(f"/cv-jobs/{job_id}").status_code == 401
    assert "Cancel the job" in full.get(f"/cv-jobs/{job_id}/report").text
    assert "Cancel the job" not in reader.get(f"/cv-jobs/{job_id}/report").text
    for path in "/ui/tables", "/ui/tables/iris", f"/ui/jobs/{job_id}/cancel":
        assert reader.post(path, data={"target": "4"}).status_code == 403


def test_a_session_holds_on_a_replica_until_it_expires_or_its_key_is_withdrawn(app, new_app):
    replica = browser_for(new_app(api_keys="new-secret, full-secret"))

    def status(token):
        return replica.get("/", headers={"Cookie": f"foldwise_session={token}"}).status_code

    token = browser_for(app, "full-secret").cookies["foldwise_session_8000"]
    assert status(token) == 200
    assert status(browser_for(app, "read-secret").cookies["foldwise_session_8000"]) == 401
    assert status(session_token("full-secret", int(time.time()) - 1)) == 401
    assert status(f"9{token}") == 401


def test_behind_tls_the_cookie_is_secure_whatever_host_the_proxy_sends(app):
    headers = {"Origin": "https://public.example", "Sec-Fetch-Site": "same-origin"}
    answer = browser_for(app).post("/sign-in", data={"key": "full-secret"}, headers=headers)
    assert "Secure" in answer.headers["set-cookie"]
