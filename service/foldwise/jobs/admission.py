"""Admission control: which heavy requests run now, which wait, and which are refused."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from foldwise.domain.core.errors import Busy
from foldwise.settings import Settings

# A request that expects less than this cannot be what keeps a large one waiting for memory.
_NEGLIGIBLE_MB = 16


@dataclass(eq=False)
class Ticket:
    """One request's place in the queue, and then its share of the memory."""

    megabytes: float = 0
    """What it is expected to take or, if that is more, has been seen to take."""
    measured_mb: float = 0
    admitted: asyncio.Event = field(default_factory=asyncio.Event)


class Admission:
    """Requests run in their order of arrival, and all that run share the memory limit of one job.

    Only the event loop uses it, so it needs no lock.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tickets: set[Ticket] = set()
        self._waiting: list[Ticket] = []
        self._running: list[Ticket] = []

    @property
    def counts(self) -> dict[str, int]:
        return {"queued": len(self._tickets) - len(self._running), "running": len(self._running)}

    @contextmanager
    def ticket(self) -> Iterator[Ticket]:
        """Raises `Busy` if the queue is full. A request counts from the moment that its body may arrive."""
        queued = len(self._tickets) + 1 - self._settings.max_heavy_requests
        self._settings.check("max_queued_requests", queued, f"{queued:,} heavy requests would wait", Busy)
        ticket = Ticket()
        self._tickets.add(ticket)
        try:
            yield ticket
        finally:
            self._tickets.remove(ticket)
            self._waiting = [other for other in self._waiting if other is not ticket]
            self._running = [other for other in self._running if other is not ticket]
            self._admit()

    async def wait_for_turn(self, ticket: Ticket, expected_mb: float) -> None:
        ticket.megabytes = expected_mb
        self._waiting.append(ticket)
        self._admit()
        await ticket.admitted.wait()

    def record_memory(self, ticket: Ticket, megabytes: float) -> None:
        """Raises `Busy` if the running requests together pass the limit, and this one should give way."""
        ticket.measured_mb = megabytes
        ticket.megabytes = max(ticket.megabytes, megabytes)
        # Older requests go first, so that the oldest always finishes.
        older = self._running[: self._running.index(ticket)]
        total = megabytes + sum(other.measured_mb for other in older)
        if older and megabytes > _NEGLIGIBLE_MB:
            what = f"This request and those before it took {total:,.0f} MB together"
            self._settings.check("max_job_memory_mb", total, what, Busy)

    def _admit(self) -> None:
        is_memory_awaited = False
        for ticket in self._waiting.copy():
            if len(self._running) >= self._settings.max_heavy_requests:
                return
            if ticket.megabytes > _NEGLIGIBLE_MB and (is_memory_awaited or not self._has_room_for(ticket)):
                is_memory_awaited = True
                continue
            self._waiting.remove(ticket)
            self._running.append(ticket)
            ticket.admitted.set()

    def _has_room_for(self, ticket: Ticket) -> bool:
        """A request that expects more than the limit may still try, once it has the memory to itself."""
        reserved = sum(other.megabytes for other in self._running if other.megabytes > _NEGLIGIBLE_MB)
        return not reserved or reserved + ticket.megabytes <= self._settings.max_job_memory_mb
