from typing import Any

import numpy as np
import orjson
from fastapi import Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from foldwise.storage.resources import Tracked


class FastJSON(JSONResponse):
    """Writes NumPy arrays without making Python objects of them. NaN becomes null."""

    def render(self, content: Any) -> bytes:
        return orjson.dumps(content, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z)


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return orjson.Fragment(value.model_dump_json(by_alias=True))
    if isinstance(value, np.ndarray):
        return value.tolist()
    raise TypeError(type(value))


def created(response: Response, location: str, job: Tracked | None = None) -> None:
    response.headers["Location"] = location
    response.status_code = 202 if job and not job.ended else 201


def accepted(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    return {202: {"model": model, "description": "The work goes on; GET the `Location` with `?wait=`."}}
