from ctypes import Structure, c_bool, c_int64


class Gauges(Structure):
    """Memory that a worker process shares with its runner, so that reporting costs a job nothing."""

    _fields_ = (("compiled", c_bool), ("done", c_int64), ("total", c_int64), ("replayed", c_int64))

    compiled: bool
    done: int
    total: int
    replayed: int
    """How many of `done` came from checkpoints, and so say nothing of the pace."""

    def reset(self) -> None:
        self.done = self.total = self.replayed = 0

    def seconds_left(self, elapsed: float) -> float | None:
        computed = self.done - self.replayed
        return round(elapsed * max(self.total - self.done, 0) / computed, 1) if computed > 0 else None
