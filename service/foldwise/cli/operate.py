"""Commands for whoever runs the service. Their settings are the FOLDWISE_* variables."""

import gc
import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated

import typer
from pydantic import ValidationError

from foldwise.domain.core.errors import FoldwiseError, InvalidInput
from foldwise.jobs.forking import start_fork_server
from foldwise.kernel_cache import check_writable, kernel_cache_folder, remove_damaged_files
from foldwise.logs import configure_logging
from foldwise.settings import Settings

log = logging.getLogger(__name__)


def serve(
    host: Annotated[
        str, typer.Option(help="Any address but loopback needs FOLDWISE_API_KEYS.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
) -> None:
    """Serve the HTTP API and run jobs."""
    with _configured() as settings:
        prepare_kernel_cache()
        # Workers answer heavy requests too, so they need the routes.
        start_fork_server("foldwise.api.app")
        # Imports make many objects and no garbage, so collecting meanwhile would only slow the start.
        gc.disable()
        from foldwise.api.server import run_server

        gc.freeze()
        gc.enable()
        run_server(settings, host, port)


def worker() -> None:
    """Run jobs from the database without serving HTTP."""
    with _configured() as settings:
        prepare_kernel_cache()
        from foldwise.usecases.service import Service

        if not settings.workers:
            raise InvalidInput("A worker needs FOLDWISE_WORKERS to be at least 1.")
        stopped = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopped.set())
        with closing(Service(settings)) as service:
            service.runner.start()
            log.info("Waiting for jobs")
            stopped.wait()


def migrate() -> None:
    """Upgrade the database to this release. `serve` and `worker` also do so when they start."""
    with _configured() as settings:
        from foldwise.storage import database, migrate

        with closing(database.Database(settings.database_url)) as db:
            migrate.migrate(db)
        log.info("The database is up to date")


def compile_kernels() -> None:
    """Compile the kernels now. Otherwise the first server does so in the background."""
    with _configured():
        prepare_kernel_cache()
        from foldwise.jobs import compilation

        compilation.compile_kernels()


def prepare_kernel_cache() -> None:
    """Call this before any kernel is imported."""
    folder = kernel_cache_folder()
    check_writable(folder)
    if damaged := remove_damaged_files(folder):
        log.warning("Damaged files in %s: %d. Their kernels will be compiled again", folder, len(damaged))


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise InvalidInput(f"FOLDWISE_{str(error['loc'][0]).upper()}: {error['msg']}.") from None


@contextmanager
def _configured() -> Iterator[Settings]:
    try:
        settings = read_settings()
        configure_logging(settings)
        yield settings
    except (FoldwiseError, OSError) as error:
        cause = getattr(error.__cause__, "orig", None)
        raise SystemExit(f"{error}\n{cause}" if cause else str(error)) from None
