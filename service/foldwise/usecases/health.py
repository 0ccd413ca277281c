"""The readiness check, and the counts of jobs that monitoring reads."""

from foldwise.storage import jobs
from foldwise.storage.database import Unavailable
from foldwise.storage.resources import UNFINISHED
from foldwise.usecases.service import Service


def count_unfinished_jobs(service: Service) -> dict[str, int]:
    with service.db.read() as connection:
        return {status: jobs.count(connection, status) for status in UNFINISHED}


def check_ready(service: Service) -> None:
    count_unfinished_jobs(service)
    if service.db.is_disk_nearly_full:
        raise Unavailable("The database's disk is full; delete what you no longer need.")
    if not service.runner.ready:
        raise Unavailable("The workers are not ready: they are compiling their kernels, or stopping.")
