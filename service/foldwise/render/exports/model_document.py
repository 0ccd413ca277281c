"""Any model but a single tree as a JSON document. A change to what a model stores needs a new `version`."""

import base64
import json
import zlib
from math import prod
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import Field

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Count, Schema, Text
from foldwise.domain.learners.codec import model_from_state
from foldwise.domain.learners.model import Model, ModelState
from foldwise.domain.learners.registry import LearnerName
from foldwise.domain.tasks.spec import ParamValue
from foldwise.render.exports.document import FeatureEntry, TargetEntry, feature_entry, target_entry
from foldwise.render.exports.importing import read_columns

_MIN_COMPRESSED_BYTES = 2**16


class ArrayEntry(Schema):
    dtype: Literal["bool", "uint8", "int32", "int64", "float32", "float64"]
    shape: Annotated[list[Count], Field(max_length=3)]
    data: str
    """The values in row-major order and little-endian bytes, as Base64."""
    compression: Literal["zlib"] | None = None
    """How the bytes were compressed before that. Only large arrays are."""

    @property
    def n_bytes(self) -> int:
        return prod(self.shape) * np.dtype(self.dtype).itemsize


class ModelDocument(Schema):
    format: Literal["foldwise-model"]
    version: Literal[1]
    kind: Text
    """The class of model, which says what `options` and `arrays` hold."""
    algorithm: LearnerName
    params: dict[Text, ParamValue]
    target: TargetEntry
    features: Annotated[list[FeatureEntry], Field(min_length=1)]
    options: dict[Text, Any]
    arrays: dict[Text, ArrayEntry]


def model_as_json(model: Model, algorithm: str, params: dict[str, Any]) -> str:
    state = model.to_state()
    document = {
        "format": "foldwise-model",
        "version": 1,
        "kind": model.kind,
        "algorithm": algorithm,
        "params": params,
        "target": target_entry(state.target).model_dump(exclude_defaults=True),
        "features": [feature_entry(feature).model_dump(exclude_defaults=True) for feature in state.features],
        "options": state.options,
        "arrays": {name: _array_entry(array) for name, array in state.arrays.items()},
    }
    return orjson.dumps(document).decode()


def read_model_document(document: ModelDocument, limits: Limits) -> Model:
    features, target = read_columns(document.features, document.target, limits)
    megabytes = sum(entry.n_bytes for entry in document.arrays.values()) / 2**20
    limits.check("max_upload_mb", megabytes, f"The model's arrays unpack to {megabytes:,.0f} MB")
    try:
        arrays = {name: _read_array(entry) for name, entry in document.arrays.items()}
        model = model_from_state(document.kind, ModelState(features, target, document.options, arrays))
        model.validate()
        n_outputs = model.predict_dummy_row().values.shape[1]
        if n_outputs != max(len(target.classes), 1):
            raise ValueError("it does not give one value for a number, or one for each class")
        # These are stored as JSON, which has no numbers that are not finite.
        importances = model.importances()
        json.dumps([model.summary(), None if importances is None else importances.tolist()], allow_nan=False)
    except KeyError as error:
        raise InvalidInput(f"The model is not valid: it lacks {error}.") from None
    except Exception as error:  # Arrays that do not fit each other fail in many ways.
        raise InvalidInput(f"The model is not valid: {str(error).rstrip('.')[:300]}.") from None
    return model


def _array_entry(array: NDArray[Any]) -> dict[str, Any]:
    data = array.astype(array.dtype.newbyteorder("<")).tobytes()
    entry = {"dtype": array.dtype.name, "shape": array.shape}
    if len(data) >= _MIN_COMPRESSED_BYTES:
        data = zlib.compress(data, level=1)
        entry["compression"] = "zlib"
    return entry | {"data": base64.b64encode(data).decode()}


def _read_array(entry: ArrayEntry) -> NDArray[Any]:
    data = base64.b64decode(entry.data, validate=True)
    if entry.compression:
        # One byte more than the shape allows is enough to show that the data do not fit it.
        data = zlib.decompressobj().decompress(data, max_length=entry.n_bytes + 1)
    stored = np.frombuffer(data, np.dtype(entry.dtype).newbyteorder("<"))
    return stored.astype(entry.dtype).reshape(entry.shape)
