from foldwise.jobs.runner import Runner
from foldwise.settings import Settings
from foldwise.storage.migrate import migrate
from foldwise.storage.repository import Repository


class Service(Repository):
    """What every use case is given: the stored things, and the runner of jobs."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        migrate(self.db)
        self.runner = Runner(self)

    def close(self) -> None:
        self.runner.stop()
        self.db.close()
