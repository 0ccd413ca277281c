"""Compile the tree engine's loops without Numba's reference counting.

Reference counts are atomic operations, which would cost more than the search itself in a small node. Without
them a kernel cannot allocate, so it works only in arrays that Python passes in.

Kernels often cast an index to an unsigned type. Numba checks every signed index for a negative value, which
counts from the end, and the cast removes that check from an inner loop.
"""

from typing import Any, cast

from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from foldwise.domain.core.jit import Function


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and cannot allocate."""
    return cast(Function, njit(nogil=True, cache=True, error_model="numpy", _nrt=False)(function))


def inlined(function: Function) -> Function:
    """Compile a function into each kernel that calls it. A call from Python runs it uncompiled."""
    options = {"error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, register_jitable(**options)(function))


def _copy_record(_context: Any, destination: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, records: Any) -> None:
        cgutils.raw_memmove(builder, *records, context.get_constant(types.intp, 1), destination.size)

    return (types.void(destination, source), generate) if destination == source else None


# Kernels write `copy_record(a[i], b[j])`, because Numba's own `a[i] = b[j]` copies a record byte by byte.
copy_record = intrinsic(_copy_record)
