"""Let a kernel read columns through pointers. Copying them into one matrix would double the memory."""

import weakref
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from foldwise.domain.core.arrays import Floats

Addresses: TypeAlias = NDArray[np.intp]


def addresses_of(columns: Mapping[int, Floats], n_features: int) -> Addresses:
    """Return the memory address of each feature's column, and keep the columns alive as long as the result.

    A feature that is not given has the address 0, and must never be read.
    """
    arrays = [np.ascontiguousarray(column, np.float64) for column in columns.values()]
    addresses = np.zeros(n_features, np.intp)
    addresses[list(columns)] = [array.ctypes.data for array in arrays]
    weakref.finalize(addresses, arrays.clear)
    return addresses


def _floats_at(_context: Any, _address: Any) -> Any:
    pointer = types.CPointer(types.float64)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return pointer(types.intp), generate


# In a kernel, `floats_at(address)[row]` reads one cell of the column at that address.
floats_at = intrinsic(_floats_at)
