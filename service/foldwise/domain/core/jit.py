"""Compile hot loops with Numba, with the same options everywhere."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Scalar = TypeVar("Scalar", bound=np.generic)


def kernel(function: Function) -> Function:
    """Compile a function on its first call. It releases the GIL, so that threads can run it in parallel."""
    return cast(Function, njit(nogil=True, cache=True, error_model="numpy")(function))


def for_kernel(array: NDArray[Any], dtype: type[Scalar]) -> NDArray[Scalar]:
    """Return the array contiguous and writable, since Numba compiles a kernel again for any other kind."""
    contiguous = np.ascontiguousarray(array, dtype)
    return contiguous if contiguous.flags.writeable else contiguous.copy()
