"""What each kind of job does."""

from importlib import import_module
from typing import Protocol, cast

from foldwise.domain.evaluation.executor import Executor
from foldwise.domain.learning.problem import Problem
from foldwise.jobs.workspace import Workspace
from foldwise.storage.jobs import Job, Outcome


class Work(Protocol):
    def load_problem(self, workspace: Workspace, job: Job) -> Problem:
        """Also called on each worker of a cluster, which gets ids and never data."""

    def run(self, workspace: Workspace, job: Job, problem: Problem, executor: Executor) -> Outcome: ...


def work_of(job: Job) -> Work:
    return cast(
        Work, import_module({"tree": "foldwise.jobs.tree_job", "cv_job": "foldwise.jobs.cv_job"}[job.kind])
    )
