"""What a worker process tells its parent while it works."""

from ctypes import Structure, c_bool, c_int64


class WorkerState(Structure):
    """It lies in shared memory, so that reporting progress costs a job nothing."""

    _fields_ = (
        ("compiled", c_bool),
        ("compiling", c_bool),
        ("done", c_int64),
        ("total", c_int64),
        ("replayed", c_int64),
    )

    compiled: bool
    """Whether the worker has loaded its kernels."""
    compiling: bool
    """Whether it has yet to, and they were not in the cache."""
    done: int
    total: int
    replayed: int
    """How many of the `done` fits came from checkpoints, and so say nothing about the speed."""

    def reset(self) -> None:
        self.done = self.total = self.replayed = 0

    def seconds_left(self, elapsed: float, likely_seconds: float | None = None) -> float | None:
        """From the speed so far or, until a fit has ended, from the guess that was made at the start."""
        computed = self.done - self.replayed
        if computed > 0:
            return round(elapsed * max(self.total - self.done, 0) / computed, 1)
        # Work that has outlasted the guess is taken to be half done.
        return None if likely_seconds is None else round(max(likely_seconds - elapsed, elapsed), 1)
