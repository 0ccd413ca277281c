"""The `foldwise` command. Commands import the service only when they run, so that --help is instant."""

import typer

from foldwise.cli.compare import compare
from foldwise.cli.evaluate import evaluate
from foldwise.cli.operate import compile_kernels, migrate, serve, worker

app = typer.Typer(
    help="How good is this model, really?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (serve, evaluate, compare, worker, migrate):
    app.command()(command)
app.command("compile")(compile_kernels)
