"""`foldwise evaluate`: from a file to a result, through the HTTP API."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from foldwise.cli import options
from foldwise.cli.client import Api, in_process, remote
from foldwise.domain.core.errors import FoldwiseError
from foldwise.domain.core.figures import settings
from foldwise.render import summary

Json: TypeAlias = dict[str, Any]
Many: TypeAlias = list[str] | None

_REQUIREMENT_FAILED = 1
_NO_RESULT = 2
_POLL_SECONDS = 0.25


def evaluate(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV, xlsx, Parquet or JSON.")],
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    grid: Annotated[Many, typer.Option(metavar="NAME=A,B", help="Values to try: max_depth=2,4,8.")] = None,
    algorithm: Annotated[str | None, typer.Option(metavar="NAME", help="cart (default), auto, knn…")] = None,
    metric: Annotated[Many, typer.Option(metavar="NAME", help="The first decides the winner.")] = None,
    require: Annotated[
        Many, typer.Option(metavar="BOUND", help="'accuracy>=0.8', or 'ci:rmse<=9' for the whole interval.")
    ] = None,
    report: Annotated[Path | None, typer.Option(dir_okay=False, help="Write the HTML report here.")] = None,
    fields: Annotated[
        Many, typer.Option("--set", metavar="FIELD=JSON", help="Any other field of a job: 'split={\"k\":5}'.")
    ] = None,
    read: Annotated[
        Many, typer.Option(metavar="OPTION=VALUE", help="Any option of an upload: decimal=comma.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole job as JSON.")] = False,
    url: Annotated[str | None, typer.Option(help="A server to use. Default: work in this process.")] = None,
    api_key: Annotated[str | None, typer.Option(envvar="FOLDWISE_API_KEY", help="For --url.")] = None,
) -> None:
    """Score a model on a file. Exits 1 if a requirement fails, and 2 if there is no result."""
    try:
        named = {
            "target": target,
            "algorithm": algorithm,
            "grid": options.grid_of(grid or ()),
            "metrics": metric,
            "require": [options.requirement_of(text) for text in require or ()],
        }
        request = options.request_of(named, fields or ())
        reading = options.pairs("--read", read or ())
        _check_report_path(report, file)
        with _progress_bar() as bar:
            bar.add_task("Starting", total=None)
            with in_process() if url is None else remote(url, api_key) as api:
                job, warnings = _run(api, bar, file, reading, request)
                if report:
                    bar.update(bar.task_ids[0], description="Drawing")
                    report.write_bytes(api.send("GET", f"/cv-jobs/{job['id']}/report").content)
    except (FoldwiseError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(_NO_RESULT) from None
    for warning in warnings:
        # The server words its advice for a JSON request.
        message = warning["message"].replace('"metrics": ["accuracy"]', "--metric accuracy")
        typer.echo(f"Warning: {message}", err=True)
    if as_json:
        typer.echo(json.dumps(job, ensure_ascii=False, indent=2))
    else:
        _show(job, report or (url and f"{url.rstrip('/')}/cv-jobs/{job['id']}/report"))
    if job["result"]["passed"] is False:
        raise typer.Exit(_REQUIREMENT_FAILED)


def _check_report_path(report: Path | None, file: Path) -> None:
    if report and not report.parent.is_dir():
        raise FoldwiseError(f"--report names the folder {report.parent}, which does not exist.")
    if report and report.exists() and report.samefile(file):
        raise FoldwiseError("--report would overwrite the table itself.")


def _progress_bar() -> Progress:
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def _run(
    api: Api, bar: Progress, file: Path, reading: list[tuple[str, str]], request: Json
) -> tuple[Json, list[Json]]:
    """Upload the file and run the job. Return the finished job and all warnings."""
    (task,) = bar.task_ids
    bar.update(task, description="Reading")
    dataset = _upload(api, file, reading)
    try:
        job = api.send("POST", "/cv-jobs", json=request | {"dataset_id": dataset["id"]}).json()
        while job["status"] in ("queued", "running"):
            progress = job["progress"]
            # A server of the first release does not send this field.
            activity = "Compiling (once after an install)" if progress.get("compiling") else "Fitting"
            bar.update(
                task, description=activity, completed=progress["done"], total=progress["total"] or None
            )
            job = api.send("GET", f"/cv-jobs/{job['id']}", params={"wait": _POLL_SECONDS}).json()
    except (FoldwiseError, KeyboardInterrupt):
        # The user has not been given the ids, so the dataset and the job are deleted from the server.
        with suppress(FoldwiseError):
            api.send("DELETE", f"/datasets/{dataset['id']}", params={"cascade": True})
        raise
    if job["status"] != "succeeded":
        raise FoldwiseError(job["error"] or "The job was cancelled.")
    return job, dataset["warnings"] + job["result"]["warnings"]


def _upload(api: Api, file: Path, reading: list[tuple[str, str]]) -> Json:
    with file.open("rb") as table:
        try:
            response = api.send("POST", "/datasets", params=reading, files={"file": (file.name, table)})
        except FoldwiseError as error:
            # The server's message names query parameters, which have another form on the command line.
            if re.search(r"\b[a-z_]+=", str(error)):
                raise FoldwiseError(f"{error} Here that is --read OPTION=VALUE.") from error
            raise
    dataset: Json = response.json()
    return dataset


def _show(job: Json, report: object) -> None:
    result = job["result"]
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(summary.headline(result), style="bold", soft_wrap=True)
    typer.echo(summary.method_note(result) + "\n")
    if result.get("leaderboard"):
        console.print(_table(*summary.leaderboard_table(result)), "")
        if note := summary.readable_tree_note(result):
            typer.echo(f"{note}\n")
    console.print(_table(*summary.score_table(result)), "")
    if result["n_candidates"] > 1:
        typer.echo(f"Winner: {settings(result['best']['params'])}")
    if note := summary.decision_note(result, job):
        typer.echo(note)
    if diagnosis := result["diagnosis"]:
        message = diagnosis["message"].replace('"algorithm": "auto"', "--algorithm auto")
        typer.echo(f"{summary.verdict_title(diagnosis)}: {message}")
    for requirement in result["requirements"]:
        typer.echo(
            f"{'Passed' if requirement['passed'] else 'FAILED'}: {summary.requirement_note(requirement)}"
        )
    if report:
        typer.echo(f"Report: {report}")


def _table(header: list[str], *rows: list[str]) -> Table:
    table = Table(*header, box=None, pad_edge=False)
    for column in table.columns[1:]:
        column.justify = "right"
    for row in rows:
        table.add_row(*row)
    return table
