"""Array types, fixed in one place so that each kernel compiles once."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
# Positions in a sorted list of categories or classes; -1 is missing.
Codes: TypeAlias = NDArray[np.int32]
# Row numbers of the uploaded table. A bootstrap sample repeats them.
Rows: TypeAlias = NDArray[np.int32]
# Plain arrays by name, which can be stored without pickle.
Arrays: TypeAlias = dict[str, NDArray[Any]]
