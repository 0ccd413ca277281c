"""The pages in a real browser that can reach nothing but the server."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.jobs_to_view import DOLLARS, SCRIPT, finished_job, odd_names_job

PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1280, "height": 900}

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture
def page(browser):
    """A console error, a dialog or a request to anywhere else fails the test."""
    page, faults = browser.new_page(viewport=DESKTOP), []
    local = ("http://127.0.0.1:", "data:", "blob:", "file:")
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


def open_operation(page, server, operation_id):
    page.goto(f"{server.url}/docs")
    operation = page.locator(f".opblock[id$='-{operation_id}']")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    return operation


def execute(page, operation):
    with page.expect_response(lambda response: response.request.method == "POST") as sent:
        operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text(sent.value.json()["id"])
    assert sent.value.ok
    return sent.value.json()


def broken_images(page):
    return page.evaluate("[...document.images].filter(image => !image.naturalWidth).map(image => image.alt)")


def test_an_example_runs_from_the_docs_and_its_report_opens(page, server, client):
    operation_id = client.get("/openapi.json").json()["paths"]["/cv-jobs"]["post"]["operationId"]
    job = execute(page, open_operation(page, server, operation_id))

    page.goto(server.url)
    page.locator(f"a[href*='{job['id']}']").click()

    expect(page.locator(".headline")).to_contain_text("On new rows, expect")
    page.wait_for_load_state()
    assert page.locator("img").count() >= 3
    assert not broken_images(page)
    # The policy lets the style sheet in by its digest.
    expect(page.locator("main")).to_have_css("max-width", "960px")


def test_the_docs_upload_a_picked_file(page, server):
    operation = open_operation(page, server, "create_dataset")
    table = {"name": "瓜.csv", "mimeType": "text/csv", "buffer": b"x,y\n1,a\n2,b\n5,a\n"}
    operation.locator("input[type=file]").set_input_files(table)
    dataset = execute(page, operation)
    assert (dataset["name"], dataset["n_rows"]) == ("瓜.csv", 3)


def test_a_saved_report_is_whole_and_fits_a_phone(page, client, tmp_path):
    job = finished_job(client, "digits", grid={"max_depth": [3, 6]}, split={"k": 2})
    saved = tmp_path / "report.html"
    saved.write_bytes(client.get(f"/cv-jobs/{job['id']}/report").content)
    page.set_viewport_size(PHONE)

    page.goto(saved.as_uri())

    assert page.locator("img").count() >= 6
    assert not broken_images(page)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.evaluate("Math.max(...[...document.images].map(image => image.clientWidth))") < PHONE["width"]


def test_odd_names_show_as_text(page, server, client):
    job = odd_names_job(client)

    page.goto(f"{server.url}/cv-jobs/{job['id']}/report")
    assert page.title() == f"Predicting {SCRIPT} · Foldwise"
    expect(page.locator("h1")).to_have_text(f"Predicting {SCRIPT}")
    expect(page.locator(".rules")).to_contain_text(DOLLARS)
    assert json.loads(page.locator("#request").inner_text())["target"] == SCRIPT
    assert not page.locator("script").count()

    page.goto(server.url)
    expect(page.locator(f"a[href*='{job['id']}']")).to_have_text(f"Predicting {SCRIPT}")
    assert not page.locator("script").count()
