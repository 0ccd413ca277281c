import asyncio
from contextlib import ExitStack

import pytest

from foldwise.domain.core.errors import Busy
from foldwise.jobs.admission import Admission
from foldwise.settings import Settings


def arrivals(stack, admission, megabytes):
    """Each request's ticket, and the function that ends the request."""

    async def arrive(expected):
        request = stack.enter_context(ExitStack())
        ticket = request.enter_context(admission.ticket())
        asyncio.ensure_future(admission.wait_for_turn(ticket, expected))  # noqa: RUF006
        await asyncio.sleep(0)
        return ticket, request.close

    return zip(*(asyncio.run(arrive(expected)) for expected in megabytes), strict=True)


def admitted(tickets):
    return [ticket.admitted.is_set() for ticket in tickets]


def test_requests_wait_for_memory_in_order_and_only_tiny_ones_pass_them():
    admission = Admission(Settings(max_heavy_requests=3, max_job_memory_mb=1_000))
    with ExitStack() as stack:
        tickets, ends = arrivals(stack, admission, [600, 5_000, 300, 1])
        assert admitted(tickets) == [True, False, False, True]
        ends[0]()
        assert admitted(tickets) == [True, True, False, True]
        ends[1]()
        assert admitted(tickets) == [True] * 4


def test_the_younger_request_gives_way_when_two_pass_the_memory_limit_together():
    admission = Admission(Settings(max_heavy_requests=2, max_job_memory_mb=1_000))
    with ExitStack() as stack:
        (older, younger), _ = arrivals(stack, admission, [0, 0])
        admission.record_memory(younger, 600)
        admission.record_memory(older, 600)
        with pytest.raises(Busy, match="1,200 MB together"):
            admission.record_memory(younger, 600)
