"""Give freed memory back to the system between the steps of reading a large table."""

import ctypes
import sys

import pyarrow as pa

# Released memory must be faulted in again, so a small table is read faster without this.
_CELLS_WORTH_RELEASING = 4_000_000
# Only glibc has this function, and only glibc holds on to so much.
_MALLOC_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_freed_memory(n_cells: int) -> None:
    """Arrow and NumPy have an allocator each, and neither reuses what the other has freed and kept."""
    if n_cells < _CELLS_WORTH_RELEASING:
        return
    pa.default_memory_pool().release_unused()
    if _MALLOC_TRIM is not None:
        _MALLOC_TRIM(0)
