import json
import socket
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from foldwise.cli import app, options
from tests.jobs_to_view import DOLLARS, SCRIPT
from tests.servers import environment


@pytest.fixture
def table(tmp_path):
    """Three rows in four are `a`, and one split tells them apart."""
    path = tmp_path / "table.csv"
    path.write_text(f"{DOLLARS},{SCRIPT}\n" + "".join(f"{n % 4},{'ab'[n % 4 == 0]}\n" for n in range(40)))
    return path


@pytest.fixture
def evaluate(server, table):
    def run(*arguments, url=server.url, **variables):
        command = ["evaluate", str(table), "--target", SCRIPT, "--url", url, *arguments]
        return CliRunner().invoke(app, command, env=variables, catch_exceptions=False)

    return run


def test_in_process_it_leaves_only_the_report(table, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    settings = environment(database_url=f"sqlite:///{tmp_path}/users.db", api_keys="for-the-server")
    arguments = [
        "--target",
        SCRIPT,
        "--grid",
        "max_depth=1,2",
        "--require",
        "accuracy>=0.8",
        "--report",
        "out.html",
    ]
    run = subprocess.run(
        [sys.executable, "-m", "foldwise", "evaluate", table.name, *arguments],
        cwd=tmp_path,
        env=settings | {"TMPDIR": str(scratch)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert all(line.startswith("Warning: ") for line in run.stderr.splitlines())
    assert "expect roc_auc of 1.00" in run.stdout
    assert "Good fit: " in run.stdout
    assert "To judge by accuracy, give --metric accuracy." in run.stderr
    assert "Winner: max_depth=1" in run.stdout
    assert "against 0.500" in (tmp_path / "out.html").read_text()
    assert {path.name for path in tmp_path.rglob("*")} == {"table.csv", "out.html", "scratch"}


def test_a_failed_requirement_exits_1(evaluate):
    run = evaluate("--require", "accuracy>=0.9", "--require", "ci:recall<=0.5")
    assert run.exit_code == 1
    assert "Passed: accuracy must be at least 0.9" in run.stdout
    assert "FAILED: the interval of recall must be at most 0.5" in run.stdout


def test_options_reach_the_request(evaluate):
    run = evaluate(
        "--json",
        "--algorithm=id3",
        "--metric=mcc",
        '--set=split={"k": 4}',
        "--read",
        f"categorical={DOLLARS}",
    )
    job = json.loads(run.stdout)
    assert (job["algorithm"], job["result"]["n_folds"], job["features"]) == ("id3", 4, [DOLLARS])
    assert job["result"]["estimate"]["metric"] == "mcc"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--target", DOLLARS + "0"], f'Did you mean "{DOLLARS}"?'),
        (["--grid", "max_dept=2"], 'Did you mean "max_depth"?'),
        (["--grid", "max_depth"], "NAME=VALUE"),
        (["--require", "accuracy"], "in quotes"),
        (["--report", "no/such/folder.html"], "does not exist"),
        (["--require", "accuracy>=2", "--set", "require=[]"], '"require" a second time'),
        (["--set", "dataset_id=iris"], '"dataset_id" a second time'),
        (["--url", "127.0.0.1"], "http://"),
    ],
)
def test_a_fault_exits_2_and_leaves_nothing_on_the_server(evaluate, client, arguments, cause):
    before = client.get("/datasets?limit=1").json()["items"]
    run = evaluate(*arguments)
    assert (run.exit_code, run.stdout) == (2, "")
    assert cause in run.stderr
    assert client.get("/datasets?limit=1").json()["items"] == before


def test_the_report_cannot_overwrite_the_table(evaluate, table):
    before = table.read_bytes()
    assert evaluate("--report", str(table)).exit_code == 2
    assert table.read_bytes() == before


def test_an_ambiguous_file_names_the_option_that_settles_it(evaluate, table):
    table.write_text(f"x;{SCRIPT}\n" + "1.234;a\n2.345;b\n" * 5)
    assert "--read OPTION=VALUE" in evaluate().stderr
    assert evaluate("--read", "decimal=point").exit_code == 0


def test_a_server_that_is_not_there(evaluate):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        run = evaluate(url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert run.exit_code == 2
    assert "Could not reach" in run.stderr


def test_a_server_with_keys(evaluate, start_server):
    url = start_server(api_keys="a-key-for-this-test").url
    refused = evaluate(url=url)
    assert refused.exit_code == 2
    assert "FOLDWISE_API_KEY" in refused.stderr
    assert evaluate(url=url, FOLDWISE_API_KEY="a-key-for-this-test").exit_code == 0


def test_grid_values():
    entries = [
        "max_depth=2, None,null",
        "pruning=none,chi_square",
        "ccp_alpha=.5,1e-3,cv",
        'w={"a":1,"b":2},null',
    ]
    assert options.grid_of(entries) == {
        "max_depth": [2, None, None],
        "pruning": ["none", "chi_square"],
        "ccp_alpha": [0.5, 0.001, "cv"],
        "w": [{"a": 1, "b": 2}, None],
    }


def test_a_subject_is_grouped_unless_the_plan_says_otherwise(evaluate, table):
    table.write_text(
        f"patient,x,{SCRIPT}\n" + "".join(f"p{n // 3},{n % 7},{'ab'[n // 3 % 2]}\n" for n in range(60))
    )
    chosen = evaluate("--json")
    assert (
        json.loads(chosen.stdout)["split"]["group_by"] == "patient" and "repeated subjects" in chosen.stderr
    )
    assert (
        json.loads(evaluate("--json", "--set", 'split={"group_by": null}').stdout)["split"]["group_by"]
        is None
    )


def test_several_algorithms_are_shown_as_a_leaderboard(evaluate):
    lines = evaluate("--grid", "algorithm=cart,dummy").stdout.splitlines()
    cells = [line.split() for line in lines if line.startswith(("cart ", "dummy "))]
    assert [(row[0], row[-2]) for row in cells] == [("cart", "winner"), ("dummy", "worse")]
