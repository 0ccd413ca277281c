"""Work on a table a block at a time, on several threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


def columns_in_a_block(n_rows: int) -> int:
    """Few enough for temporary arrays to stay in the cache, and enough to be worth a thread."""
    return max(1, (1 << 17) // n_rows)


def for_each_block(work: Callable[[int, int], None], n_items: int, block_size: int, threads: int) -> None:
    """Call `work(first, end)` on consecutive blocks of columns or rows."""
    firsts = range(0, n_items, block_size)
    ends = [min(first + block_size, n_items) for first in firsts]
    if threads == 1 or len(ends) <= 1:
        list(map(work, firsts, ends))
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, firsts, ends))
