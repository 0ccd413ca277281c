"""Run a search in this process, with no server and no database."""

from foldwise.domain.core.limits import Limits
from foldwise.domain.core.table import Table
from foldwise.domain.evaluation.request import SearchRequest
from foldwise.domain.evaluation.search.run import run_search
from foldwise.domain.evaluation.setup.study import plan_study, pose_task
from tests.tables import table_of


class SerialExecutor:
    threads = 1

    def __init__(self, task):
        self.task = task

    def map(self, work, units):
        return (work(self.task, unit) for unit in units)

    def report(self, done, total):
        pass


def study_of(table, target="y", **fields):
    """`table` is a Table, a data frame, or cells by column name. `fields` are those of POST /cv-jobs."""
    if not isinstance(table, Table):
        table = table_of(table)
    request = SearchRequest.model_validate({"dataset_id": "table", "target": target, **fields})
    task = pose_task(table, request, None, Limits())
    return plan_study(table, task, None, Limits())


def outcome_of(study):
    return run_search(study, SerialExecutor(study.task))


def search(table, target="y", **fields):
    """The `result` that the job would have."""
    return outcome_of(study_of(table, target, **fields)).result
