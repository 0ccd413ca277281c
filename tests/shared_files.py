"""Public data sets and other programs' answers, read in place from a folder beside the checkout."""

import json
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_file(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}")
    return path


def reference(name):
    return json.loads(shared_file(f"reference/{name}.json").read_text(encoding="utf-8"))
