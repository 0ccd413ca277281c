"""Other services' clients go from upload to prediction. They are slow to build, so only CI runs this."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROWS = "".join(f"{x},{'low' if x < 5 else 'high'}\n" for x in range(10))


@pytest.mark.parametrize("repeats", [3, 30_000], ids=["small", "through the gate"])
def test_javas_default_client(server, tmp_path, repeats):
    (table := tmp_path / "table.csv").write_text("x,y\n" + ROWS * repeats)
    printed = subprocess.check_output(
        ["java", Path(__file__).with_name("UploadAndPredict.java"), server.url, table]
    )
    assert json.loads(printed)["predictions"] == ["low", "high"]


def test_a_client_generated_from_the_openapi_document(server, tmp_path):
    """GENERATOR_PYTHON names a Python that has openapi-python-client."""
    python = os.environ["GENERATOR_PYTHON"]
    (tmp_path / "openapi.json").write_bytes(server.client.get("/openapi.json").content)
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    (tmp_path / "table.csv").write_text("x,y\n" + ROWS * 3)
    options = "--path=openapi.json", "--config=config.json", "--meta=none", "--output-path=generated"
    generate = [python, "-m", "openapi_python_client", "generate", *options]
    subprocess.run(generate, cwd=tmp_path, check=True, capture_output=True)
    paths = server.client.get("/openapi.json").json()["paths"]
    operations = {operation["operationId"] for path in paths.values() for operation in path.values()}
    assert operations <= {module.stem for module in (tmp_path / "generated" / "api").rglob("*.py")}
    script = Path(__file__).with_name("upload_and_predict.py").read_text()
    printed = subprocess.check_output([python, "-c", script, server.url, "table.csv"], cwd=tmp_path)
    assert json.loads(printed)["predictions"] == ["low", "high"]
