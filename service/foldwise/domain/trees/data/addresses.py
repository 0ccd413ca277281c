"""Let a kernel read many columns where they lie. Copying them into one matrix would double the table."""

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
    """By feature; one that is not given must never be read. The columns live as long as the result does."""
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


# In a kernel, `floats_at(address)[row]` is a cell.
floats_at = intrinsic(_floats_at)
