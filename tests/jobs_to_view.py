"""Finished jobs for the tests of plots and pages, and the text in a plot."""

from xml.etree import ElementTree

SCRIPT = "<script>alert(1)</script>"
DOLLARS = "$5_$10"
ODD_CLASSES = ("_$a^$", "<b>好瓜</b>")


def finished_job(client, dataset_id, target="target", **fields):
    job = client.post("/cv-jobs?wait=170", json={"dataset_id": dataset_id, "target": target, **fields}).json()
    assert job["status"] == "succeeded", job
    return job


def uploaded(client, rows):
    return client.post("/datasets", json={"name": SCRIPT, "rows": rows}).json()["id"]


def odd_names_job(client):
    """The column DOLLARS decides the column SCRIPT."""
    rows = [{DOLLARS: number % 4, SCRIPT: ODD_CLASSES[number % 4 == 0]} for number in range(24)]
    return finished_job(client, uploaded(client, rows), SCRIPT, split={"k": 3})


def svg_texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]
