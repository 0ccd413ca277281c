"""The module that does the work of each kind of job."""

from typing import Protocol

from foldwise.domain.evaluation.search.executor import Executor
from foldwise.domain.tasks.task import Task
from foldwise.jobs.kinds import cv_job, fit
from foldwise.storage.jobs import Job, Outcome
from foldwise.storage.repository import Repository
from foldwise.storage.resources import JobKind


class Work(Protocol):
    def load_task(self, repository: Repository, job: Job) -> Task:
        """Also called on each worker of a cluster, which gets ids and never data."""

    def run(self, repository: Repository, job: Job, task: Task, executor: Executor) -> Outcome: ...


WORK: dict[JobKind, Work] = {"fit": fit, "cv_job": cv_job}
