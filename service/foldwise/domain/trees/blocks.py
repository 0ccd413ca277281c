"""Work on a table a block at a time, on several threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

# Small enough for a block's temporary arrays to stay in the cache, large enough to be worth a thread.
BLOCK_CELLS = 1 << 17


def for_each_block(work: Callable[[int, int], None], n_items: int, cells_each: int, threads: int) -> None:
    """Call `work(first, end)` on consecutive blocks of columns or rows."""
    step = max(1, BLOCK_CELLS // max(1, cells_each))
    firsts = range(0, n_items, step)
    ends = [min(first + step, n_items) for first in firsts]
    if threads == 1 or len(ends) <= 1:
        list(map(work, firsts, ends))
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, firsts, ends))
