"""The pages in a real browser that can reach nothing but the server."""

import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.jobs_to_view import DOLLARS, SCRIPT, finished_job, odd_names_job
from tests.servers import Server, new_database

PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1280, "height": 900}

TRAINING = "size;colour;price\n" + "".join(
    f"{n % 10},5;{['red', 'blue'][n % 3 == 0]};{['cheap', 'dear'][n % 10 >= 5]}\n" for n in range(60)
)
NEW_ROWS = "colour;size\nred;0,5\nblue;9,5\n"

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
    # Chromium also logs an error for each page that comes with a status such as 401.
    refusal = "Failed to load resource: the server responded with a status of 40[13]"
    page.on("console", lambda m: m.type != "error" or re.match(refusal, m.text) or faults.append(m.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    """A server with keys, under a path prefix."""
    folder = tmp_path_factory.mktemp("keyed")
    with new_database(folder) as database_url:
        keys = {"api_keys": "full-secret", "read_keys": "read-secret"}
        server = Server(folder, database_url, workers=1, root_path="/team", **keys)
        yield server
        server.stop()


class Mouse:
    def __init__(self, page):
        self.page = page

    def press(self, control):
        control.click()

    def type(self, control, text):
        control.fill(text)

    def choose(self, control, label):
        control.select_option(label=label)

    def pick_file(self, control, text):
        with self.page.expect_file_chooser() as opened:
            self.press(control)
        opened.value.set_files({"name": "table.csv", "mimeType": "text/csv", "buffer": text.encode()})


class Keyboard(Mouse):
    """It reaches each control with the Tab key."""

    def press(self, control):
        self.reach(control)
        self.page.keyboard.press("Enter")

    def type(self, control, text):
        self.reach(control)
        self.page.keyboard.type(text)

    choose = type

    def reach(self, control):
        expect(control).to_be_visible()
        for _ in range(30):
            if control.evaluate("control => control === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {control}")


def button(page, name):
    """Find a button on a page that does not scroll sideways."""
    control = page.get_by_role("button", name=name, exact=True).or_(page.get_by_role("link", name=name)).first
    expect(control).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    return control


def sign_in(person, key):
    person.type(person.page.get_by_label("Key"), key)
    person.press(button(person.page, "Sign in"))


def predict_a_file(person):
    page = person.page
    person.press(button(page, "Predict a file"))
    person.pick_file(page.get_by_label("The rows to predict"), NEW_ROWS)
    person.press(button(page, "Predict"))
    with page.expect_download() as download:
        person.press(button(page, "Download as CSV"))
    lines = download.value.path().read_text().splitlines()
    assert [line.split(",")[0] for line in lines] == ["predicted_price", "cheap", "dear"]


@pytest.mark.parametrize(
    ("has_keys", "viewport", "device"),
    [(False, DESKTOP, Mouse), (False, PHONE, Keyboard), (True, DESKTOP, Keyboard), (True, PHONE, Mouse)],
    ids=["open-desktop-mouse", "open-phone-keyboard", "keys-desktop-keyboard", "keys-phone-mouse"],
)
def test_from_a_file_to_a_report_and_a_prediction(page, request, has_keys, viewport, device):
    page.set_viewport_size(viewport)
    person = device(page)
    if has_keys:
        page.goto(f"{request.getfixturevalue('keyed').url}/team/")
        sign_in(person, "full-secret")
    else:
        page.goto(request.getfixturevalue("server").url)

    person.pick_file(page.get_by_label("Your table"), TRAINING)
    person.press(button(page, "Upload"))
    expect(page.locator("header")).to_contain_text("60 rows and 3 columns")
    expect(page.locator("header")).to_contain_text("decimal comma")
    person.choose(page.get_by_label("Column to predict"), "price")
    person.press(page.get_by_text("Change the plan or the metric"))
    person.choose(page.get_by_label("Metric"), "balanced_accuracy (classification)")
    person.choose(page.get_by_label("Effort"), "Quick")
    person.type(page.get_by_label("Folds"), "2")
    person.press(button(page, "Find the best model"))

    expect(page.locator(".headline")).to_contain_text("expect balanced_accuracy of")
    predict_a_file(person)
    assert ("/team/" in page.url) == has_keys


def test_the_progress_moves_without_taking_the_focus_from_cancel(page, server, client):
    endless = {
        "dataset_id": "digits",
        "target": "target",
        "algorithm": "random_forest",
        "split": {"repeats": 500},
    }
    job = client.post("/cv-jobs", json=endless).json()
    try:
        page.goto(f"{server.url}/cv-jobs/{job['id']}/report")
        Keyboard(page).reach(button(page, "Cancel the job"))
        expect(page.locator("#progress")).not_to_have_text(page.locator("#progress").text_content())
        page.keyboard.press("Enter")
        expect(page.locator(".headline")).to_contain_text("was cancelled")
    finally:
        client.post(f"/cv-jobs/{job['id']}/cancel")


@pytest.fixture
def other_site():
    """A page on another port of the same host, whose HTML the test sets."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(site.html.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        yield site
        site.shutdown()


def test_a_shared_link_asks_for_a_key_and_then_opens(page, keyed, other_site):
    api, full_key = keyed.client, {"Authorization": "Bearer full-secret"}
    table = api.post("/datasets", content=TRAINING, headers=full_key).json()
    asked = {"dataset_id": table["id"], "target": "price", "split": {"k": 2}}
    job = api.post("/cv-jobs?wait=120", json=asked, headers=full_key).json()
    link = f"{keyed.url}/team/cv-jobs/{job['id']}/report"
    person = Mouse(page)

    page.goto(link)
    sign_in(person, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not one of this server's keys")
    sign_in(person, "read-secret")
    expect(page).to_have_url(link)
    for name, id in ("JSON", job["id"]), ("Model", job["result"]["model_id"]):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("body")).to_contain_text(f'"id":"{id}"')
        page.go_back()
    predict_a_file(person)
    page.goto(f"{keyed.url}/team/")
    expect(page.locator("header")).to_contain_text("cannot start a job")
    person.press(button(page, "Sign out"))
    sign_in(person, "full-secret")
    expect(page.get_by_label("Your table")).to_be_visible()

    other_site.html = f"""<form method="post" action="{keyed.url}/team/ui/tables/iris">
        <input name="target" value="4"><button>Start</button></form>"""
    page.goto(f"http://127.0.0.1:{other_site.server_port}")
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("did not come from one of Foldwise's own pages")
    assert api.get("/cv-jobs?dataset_id=iris", headers=full_key).json()["items"] == []
    assert "secret" not in keyed.log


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

    assert page.locator("img").count() >= 5
    expect(page.locator(".confusion td").first).to_have_css("font-size", "12.8px")
    assert not broken_images(page)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.evaluate("Math.max(...[...document.images].map(image => image.clientWidth))") < PHONE["width"]


def test_odd_names_show_as_text(page, server, client):
    job = odd_names_job(client)

    page.goto(f"{server.url}/cv-jobs/{job['id']}/report")
    assert page.title() == f"Predicting {SCRIPT} · Foldwise"
    expect(page.locator("h1")).to_have_text(f"Predicting {SCRIPT}")
    expect(page.locator(".rules")).to_contain_text(DOLLARS)
    assert json.loads(page.locator("#request").text_content())["target"] == SCRIPT
    assert not page.locator("script").count()

    page.goto(server.url)
    expect(page.locator(f"a[href*='{job['id']}']")).to_have_text(f"Predicting {SCRIPT}")
    assert not page.locator("script").count()
