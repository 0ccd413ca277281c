"""What every use case is given."""

from foldwise.jobs.runner import Runner
from foldwise.settings import Settings
from foldwise.storage.migrate import migrate
from foldwise.storage.repository import Repository


class Service(Repository):
    """The stored resources, and the runner of jobs."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        migrate(self.db)
        self.runner = Runner(self)

    def close(self) -> None:
        self.runner.stop()
        self.runner.pool.close()
        self.db.close()


class WorkerService(Service):
    """The service in a worker that answers a heavy request. It shares its cache with that worker's jobs."""

    def __init__(self, repository: Repository) -> None:
        self.settings = repository.settings
        self.db = repository.db
        self.cache = repository.cache
        # It is never started: the jobs that a request queues are run by the server.
        self.runner = Runner(self)
