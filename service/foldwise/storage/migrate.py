"""Bring a database up to this release's schema."""

from contextlib import nullcontext
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, select

from foldwise.domain.core.errors import Conflict, quoted
from foldwise.file_lock import file_lock
from foldwise.storage.database import Database

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the folder inside the package; a checkout has it at the top level.
_FOLDER = (
    _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parents[1] / "migrations"
)
_ADVISORY_LOCK = int.from_bytes(b"foldwise")


def migrate(db: Database, revision: str = "head") -> None:
    """One transaction under a lock, so that replicas may start together and a crash changes nothing."""
    config = Config()
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    # Switching a new SQLite file to WAL fails, rather than waits, when two processes do it at once.
    with file_lock(Path(f"{db.file}-lock")) if db.file else nullcontext():
        with db.change_schema() as connection:
            if not db.file:
                connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
            current = MigrationContext.configure(connection).get_current_revision()
            if current is not None and current not in known:
                raise Conflict(
                    f"The database has schema {quoted(current)}, from a newer release; upgrade Foldwise."
                )
            config.attributes["connection"] = connection
            command.upgrade(config, revision)
        db.reclaim_space()
