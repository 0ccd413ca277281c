"""Workers are forked from a clean process that has done the imports, so a new one is there at once."""

import multiprocessing
from multiprocessing import forkserver

context = multiprocessing.get_context("forkserver")
context.set_forkserver_preload(["foldwise.jobs.child"])


def start_fork_server() -> None:
    """Called early, its imports run beside this process's own instead of after them."""
    forkserver.ensure_running()
