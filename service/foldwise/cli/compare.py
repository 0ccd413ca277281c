"""`foldwise compare`: fail a build unless the new model is shown to be no worse than the old one."""

import re
import traceback
from pathlib import Path
from typing import Annotated, Any

import typer

from foldwise.cli import options
from foldwise.domain.core.errors import FoldwiseError

_GATE_FAILED = 1
_NO_RESULT = 2


def compare(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV, xlsx, Parquet or JSON.")],
    truth: Annotated[str, typer.Option(metavar="COLUMN", help="The true values.")],
    champion: Annotated[str, typer.Option(metavar="COLUMN", help="The old model's predictions or scores.")],
    challenger: Annotated[list[str], typer.Option(metavar="COLUMN", help="A new model's. May be repeated.")],
    margin: Annotated[float, typer.Option(help="How much worse is acceptable, in the metric's unit.")] = 0,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: roc_auc for scores, else as for a job.")
    ] = None,
    positive_label: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class that the scores are for.")
    ] = None,
    fields: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="FIELD=JSON", help="Any other field of a comparison: alpha=0.01."),
    ] = None,
    read: Annotated[
        list[str] | None, typer.Option(metavar="OPTION=VALUE", help="Any option of an upload: decimal=comma.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole comparison as JSON.")] = False,
) -> None:
    """Compare models' predictions in a file. Exits 0 if the gate passes, 1 if not, and 2 on an error."""
    named: dict[str, Any] = {
        "y_true": truth,
        "champion": champion,
        "margin": margin,
        "metric": metric,
        "positive_label": positive_label,
    }
    try:
        from foldwise.cli.file_comparison import compare_file

        request = options.request_of(named, fields or ())
        comparison = compare_file(file, [champion, *challenger], request, options.pairs("--read", read or ()))
        for warning in comparison.warnings:
            # The warnings word their advice for a JSON request.
            message = re.sub(r'"metric": "(\w+)"', r"--metric \1", warning.message)
            message = message.replace('"group_by": null', "--set group_by=null")
            typer.echo(f"Warning: {message}", err=True)
        typer.echo(comparison.model_dump_json(indent=2) if as_json else comparison.verdict)
    except (FoldwiseError, OSError) as error:
        typer.echo(f"Error: {str(error).replace('with positive_label', 'with --positive-label')}", err=True)
        raise typer.Exit(_NO_RESULT) from None
    except (Exception, KeyboardInterrupt):
        # Python would exit with 1, which a build would read as a worse model.
        traceback.print_exc()
        raise typer.Exit(_NO_RESULT) from None
    if not comparison.passed:
        raise typer.Exit(_GATE_FAILED)
