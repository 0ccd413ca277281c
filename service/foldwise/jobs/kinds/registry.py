"""What each kind of job does."""

from typing import Protocol

from foldwise.domain.evaluation.search.executor import Executor
from foldwise.domain.tasks.task import Problem
from foldwise.jobs.kinds import cv_job, tree_job
from foldwise.storage.jobs import Job, Outcome
from foldwise.storage.repository import Workspace
from foldwise.storage.resources import JobKind


class Work(Protocol):
    def load_problem(self, workspace: Workspace, job: Job) -> Problem:
        """Also called on each worker of a cluster, which gets ids and never data."""

    def run(self, workspace: Workspace, job: Job, problem: Problem, executor: Executor) -> Outcome: ...


WORK: dict[JobKind, Work] = {"tree": tree_job, "cv_job": cv_job}
