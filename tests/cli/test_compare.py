"""`foldwise compare`, whose exit code a build reads."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from foldwise.cli import app, file_comparison


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 600)
    old = y + random.normal(0, 1, 600)
    scores = {"old": old, "same": old + random.normal(0, 0.05, 600), "worse": old + random.normal(0, 2, 600)}
    return pd.DataFrame({"y": y, **scores, "old_class": (old > 0.5) * 1, "all_zero": 0})


@pytest.fixture
def run(frame, tmp_path):
    frame.to_csv(tmp_path / "rows.csv", index=False)
    return lambda words: CliRunner().invoke(app, ["compare", str(tmp_path / "rows.csv"), *words.split()])


def test_a_model_within_the_margin_passes(run, frame):
    result = run("--truth y --champion old --challenger same --margin 0.01 --json")
    assert result.exit_code == 0, result.output
    gain = roc_auc_score(frame.y, frame.same) - roc_auc_score(frame.y, frame.old)
    assert json.loads(result.stdout)["challengers"][0]["gain"] == pytest.approx(gain)


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        ("old --challenger same", '"same" could be worse than "old" by'),
        ("old --challenger same --challenger worse --margin 0.01", '"worse" is worse than "old" by more'),
        ("old_class --challenger all_zero --positive-label 1", '"all_zero" is worse than "old_class".'),
    ],
)
def test_a_model_that_is_not_shown_to_be_as_good_exits_with_1(run, words, verdict):
    result = run(f"--truth y --champion {words}")
    assert (result.exit_code, result.stdout[: len(verdict) + 8]) == (1, f"Failed: {verdict}"), result.output


@pytest.mark.parametrize(
    "words",
    [
        "",
        "--challenger sane",
        "--challenger old",
        "--challenger y",
        "--challenger same --margin -1",
        "--challenger same --margin nan",
        "--challenger same --metric nothing",
        "--challenger same --read nothing=1",
        "--challenger same --set paired=false",
    ],
)
def test_bad_input_exits_with_2(run, words):
    result = run(f"--truth y --champion old {words}")
    assert result.exit_code == 2
    assert "Traceback" not in result.output


def test_an_unexpected_failure_exits_with_2(run, monkeypatch):
    monkeypatch.setattr(file_comparison, "compare_models", lambda *_: 1 / 0)
    assert run("--truth y --champion old --challenger same").exit_code == 2
