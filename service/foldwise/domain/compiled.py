"""The one way that a hot loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use. The GIL is released, since threads give the parallelism."""
    return cast(Function, njit(nogil=True, cache=True, error_model="numpy")(function))
