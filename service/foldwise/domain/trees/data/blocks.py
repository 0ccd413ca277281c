"""Process a table in blocks of columns or rows, on several threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

# A block of this many cells is worth a thread, and its temporary arrays still fit in the CPU's cache.
_CELLS_PER_BLOCK = 2**17


def columns_per_block(n_rows: int) -> int:
    return max(1, _CELLS_PER_BLOCK // n_rows)


def for_each_block(work: Callable[[int, int], None], n_items: int, block_size: int, threads: int) -> None:
    """Call `work(start, end)` on consecutive blocks of columns or rows."""
    starts = range(0, n_items, block_size)
    ends = [min(start + block_size, n_items) for start in starts]
    if threads == 1 or len(ends) <= 1:
        list(map(work, starts, ends))
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, starts, ends))
