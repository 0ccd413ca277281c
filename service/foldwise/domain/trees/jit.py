"""How the engine's loops are compiled.

They work only in arrays that Python hands them. That lets Numba leave out its reference counts, which are
atomic and would cost more than the work itself in a small node.
"""

from typing import Any, cast

from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from foldwise.domain.core.jit import Function


def kernel(function: Function) -> Function:
    """A loop that Python calls. It cannot allocate."""
    return cast(Function, njit(nogil=True, cache=True, error_model="numpy", _nrt=False)(function))


def kernel_step(function: Function) -> Function:
    """A part of a kernel. It has no Python entry point to compile, and is inlined into its callers."""
    options = {"error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, register_jitable(**options)(function))


def _copy_record(_context: Any, to: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, records: Any) -> None:
        cgutils.raw_memmove(builder, *records, context.get_constant(types.intp, 1), to.size)

    return (types.void(to, source), generate) if to == source else None


# In a kernel, `copy_record(to[i], source[j])`. Numba's own `to[i] = source[j]` copies a byte at a time.
copy_record = intrinsic(_copy_record)
