"""What an operator asks of the service."""

from foldwise.storage import jobs
from foldwise.storage.database import Unavailable
from foldwise.storage.resources import Status
from foldwise.usecases.service import Service


def count_jobs(service: Service, status: Status) -> int:
    with service.db.read() as connection:
        return jobs.count(connection, status)


def check_ready(service: Service) -> None:
    count_jobs(service, "running")
    if not service.runner.ready:
        raise Unavailable("The workers are not ready: they are compiling their kernels, or stopping.")
