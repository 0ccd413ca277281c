"""Each page's curl examples, run in order in one shell against a real server."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import environment, eventually

ROOT = Path(__file__).resolve().parents[2]
ADDRESS = re.compile(r"(?:http://)?(?:127\.0\.0\.1|localhost):8000")
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
CALL = re.compile(r"(^|[\s(])curl\s")
FOLLOW_UP = re.compile(r"jq |foldwise compare scores")

# curl succeeds whatever the status, so each call leaves its headers in a file.
PRELUDE = f"""
set -euo pipefail
curl() {{
    command curl --noproxy '*' --dump-header "$STATUSES/$BLOCK.$BASHPID.$RANDOM" "$@"
}}
foldwise() {{ {shlex.quote(sys.executable)} -m foldwise "$@"; }}
"""


def curl_blocks(page):
    """The blocks that call the server, or that work on a file which an earlier block made."""
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, code) for language, code in blocks if CALL.search(code) or FOLLOW_UP.match(code)]


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))) if curl_blocks(page)]


def last_status(headers):
    return int(re.findall(r"^HTTP/\S+ (\d+)", headers.read_text(), re.MULTILINE)[-1])


def test_the_manual_has_examples():
    assert ROOT / "docs" / "reports.md" in PAGES


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_curl_example_succeeds(page, server, tmp_path):
    if not (shutil.which("curl") and shutil.which("jq")):
        pytest.skip("needs curl and jq")
    languages, blocks = zip(*curl_blocks(page), strict=True)
    assert set(languages) == {"bash"}
    statuses = tmp_path / "statuses"
    statuses.mkdir()
    script = PRELUDE + "".join(f"BLOCK={number}\n{code}" for number, code in enumerate(blocks))
    hosts = set(re.findall(r"https?://[^/\s'\"]+", ADDRESS.sub("", script)))
    assert not hosts, "an example may call only the local server"

    eventually(lambda: server.client.get("/ready").is_success)

    run = subprocess.run(
        ["bash", "-c", ADDRESS.sub(server.url, script)],
        cwd=tmp_path,
        env=environment() | {"STATUSES": os.fspath(statuses)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=240,
    )

    output = run.stdout[-1500:] + run.stderr[-1500:]
    for number, code in enumerate(blocks):
        seen = [last_status(headers) for headers in statuses.glob(f"{number}.*")]
        # An example of a refusal names its status in a comment.
        unexpected = [status for status in seen if status >= 400 and not re.search(rf"#.*\b{status}\b", code)]
        assert (seen or not CALL.search(code)) and not unexpected, f"{code}\nanswered {seen}\n{output}"
    assert run.returncode == 0, output
