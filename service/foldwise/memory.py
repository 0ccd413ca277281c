"""How much memory this process and its children may use."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil


def usable_memory(root: Path = Path("/")) -> int:
    """In bytes: the machine's memory or, if it is less, the limit of a container or a systemd unit."""
    return int(min([psutil.virtual_memory().total, *_control_group_limits(root)]))


def _control_group_limits(root: Path) -> Iterator[int]:
    """The limits of this process's control group and of the groups above it, in cgroup v2 or v1."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            mount, file_name = root / "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            mount, file_name = root / "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            # A container sees only its own group, as the top folder. A group without a limit says "max".
            with suppress(OSError, ValueError):
                yield int((mount / folder / file_name).read_text())
