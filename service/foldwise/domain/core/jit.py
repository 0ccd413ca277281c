"""The one way that a hot loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Scalar = TypeVar("Scalar", bound=np.generic)


def kernel(function: Function) -> Function:
    """Compile on first use. The GIL is released, since threads give the parallelism."""
    return cast(Function, njit(nogil=True, cache=True, error_model="numpy")(function))


def for_kernel(array: NDArray[Any], dtype: type[Scalar]) -> NDArray[Scalar]:
    """Numba would compile again for a strided or a read-only array."""
    contiguous = np.ascontiguousarray(array, dtype)
    return contiguous if contiguous.flags.writeable else contiguous.copy()
