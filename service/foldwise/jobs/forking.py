"""Workers are forked from a clean process that has done the imports, so that a new one starts at once."""

import multiprocessing
import os
import tempfile
from multiprocessing import forkserver, util

_WORKER_MODULE = "foldwise.jobs.child"

context = multiprocessing.get_context("forkserver")
context.set_forkserver_preload([_WORKER_MODULE])

# Every fold allocates and frees arrays of a few megabytes. With its default thresholds, glibc returns each
# to the system, and the next fold pays for the page faults again.
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(32 << 20))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(64 << 20))

# The path of the fork server's socket is the temporary folder's and 32 bytes more, and may have 103 at most.
if len(os.fsencode(_temporary := tempfile.gettempdir())) > 103 - 32:
    tempfile.tempdir = "/tmp"
    util.get_temp_dir()
    tempfile.tempdir = _temporary


def start_fork_server(*modules: str) -> None:
    """Call this early, so that its imports, with `modules`, run at the same time as this process's own."""
    context.set_forkserver_preload([_WORKER_MODULE, *modules])
    forkserver.ensure_running()
