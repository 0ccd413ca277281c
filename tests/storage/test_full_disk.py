"""SQLite on a real disk of 64 MB: a tmpfs in a mount namespace of the test's own."""

import gzip
import os
import shutil
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from foldwise.settings import MB, Settings
from foldwise.storage.database import DiskFull, Unavailable
from foldwise.usecases import health, resources
from foldwise.usecases.service import Service
from tests.servers import environment

RELEASED = Path(__file__).parent / "releases" / "0001.db.gz"


def test_deleting_works_on_a_full_disk_and_gives_the_room_back(tmp_path):
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=64m none "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("This machine does not let a test mount a small disk.")
    ended = subprocess.run(
        [*mounted, sys.executable, "-m", "tests.storage.test_full_disk", tmp_path],
        env=environment(),
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr


def fill_and_empty(file):
    def add(n_bytes):
        return resources.add_dataset(service, {}, [os.urandom(n_bytes)], None).id

    def free():
        return shutil.disk_usage(file.parent).free

    with closing(Service(Settings(database_url=f"sqlite:///{file}", workers=0))) as service:
        ids = []
        for size in 8 * MB, MB, MB // 10:
            with suppress(DiskFull):
                while True:
                    ids.append(add(size))
        with pytest.raises(Unavailable, match="disk is full"):
            health.check_ready(service)

        # Another program takes what is left.
        service.db.close()
        assert service.exists("dataset", ids[0])
        with suppress(OSError), (file.parent / "other").open("wb", buffering=0) as other:
            while True:
                other.write(bytes(4096))
        assert free() == 0

        for id in ids[:3]:
            resources.delete(service, "dataset", id)
        assert free() >= 23 * MB
        health.check_ready(service)
        add(8 * MB)
        assert len(service.blob(ids[3], "table", "dataset")) == 8 * MB


if __name__ == "__main__":
    for name in "new.db", "released.db":
        disk = Path(sys.argv[1])
        if name == "released.db":
            (disk / name).write_bytes(gzip.decompress(RELEASED.read_bytes()))
        fill_and_empty(disk / name)
        for path in disk.iterdir():
            path.unlink()
