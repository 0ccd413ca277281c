"""Store arrays and a JSON header as the bytes of one .npz file. Nothing is pickled."""

import json
from collections.abc import Mapping
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray


def to_archive(header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any] | None]) -> bytes:
    text = json.dumps(header, default=np.ndarray.tolist).encode()
    present = {name: array for name, array in arrays.items() if array is not None}
    archive = BytesIO()
    np.savez(archive, allow_pickle=False, header=np.frombuffer(text, np.uint8), **present)
    return archive.getvalue()


def from_archive(stored: bytes) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    with np.load(BytesIO(stored), allow_pickle=False) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("header").tobytes()), arrays
