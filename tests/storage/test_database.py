import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from foldwise.storage.database import Database, Unavailable


@pytest.mark.parametrize(
    "url", ["foldwise.db", "mysql://user:secret@host/name", "postgresql://user:p@ss:secret@host/name"]
)
def test_a_url_that_cannot_be_used_is_refused_without_its_password(url):
    with pytest.raises(Unavailable, match="FOLDWISE_DATABASE_URL must look like") as refusal:
        Database(url)
    assert "secret" not in f"{refusal.value} {refusal.value.__context__}"


def test_another_kind_of_file_is_refused_and_left_alone(tmp_path):
    file, text = tmp_path / "table.csv", "x,y\n" * 1_000
    file.write_text(text)
    with pytest.raises(Unavailable, match="not a SQLite file"), Database(f"sqlite:///{file}").write():
        pass
    assert file.read_text() == text


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(Unavailable, match=r"needs 3\.35 or later"):
        Database(f"sqlite:///{tmp_path}/old.db")


@pytest.mark.parametrize(("copies", "is_rewritten"), [(1.5, False), (2.5, True)])
def test_an_old_file_is_rewritten_only_if_both_copies_fit(tmp_path, monkeypatch, copies, is_rewritten):
    """One copy goes to the temporary folder, which is on the same disk here, and one to the log."""
    file = tmp_path / "old.db"
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("CREATE TABLE blobs AS SELECT zeroblob(100000)")
    free = SimpleNamespace(free=copies * file.stat().st_size)
    monkeypatch.setenv("SQLITE_TMPDIR", str(tmp_path))
    monkeypatch.setattr("shutil.disk_usage", lambda folder: free)
    Database(f"sqlite:///{file}").reclaim_space()
    with closing(sqlite3.connect(file)) as connection:
        assert connection.execute("PRAGMA auto_vacuum").fetchone() == (2 if is_rewritten else 0,)
