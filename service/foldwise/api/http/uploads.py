"""Receive a file from a request: the multipart field `file`, or else the body itself."""

import io
from typing import Any, NamedTuple

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from foldwise.api.http.json_body import check_size
from foldwise.api.http.params import service_of
from foldwise.domain.core.errors import InvalidInput, quoted

FILE_SCHEMA = {"type": "string", "format": "binary"}
FILE_PICKER: dict[str, Any] = {
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": FILE_SCHEMA}, "required": ["file"]}
    }
}


class File(NamedTuple):
    content: io.BytesIO
    """Closing it frees the bytes, so a reader need not hold them beside what it makes of them."""
    name: str | None = None

    @property
    def data(self) -> bytes:
        return self.content.getvalue()


async def read_file(request: Request) -> File:
    content_type = request.headers.get("content-type", "").lower()
    if content_type.startswith("application/json"):
        check_size(service_of(request).settings, "max_json_mb", int(request.headers.get("content-length", 0)))
    if not content_type.startswith("multipart/form-data"):
        # `request.body()` would hold the file twice: in pieces, and joined.
        body = io.BytesIO()
        async for chunk in request.stream():
            body.write(chunk)
        return File(io.BytesIO(body.getvalue()))
    try:
        form = await request.form(max_files=1)
    except HTTPException as error:
        raise InvalidInput(f"The form cannot be read: {error.detail}") from error
    try:
        if others := sorted(form.keys() - {"file"}):
            raise InvalidInput(
                f'No form field {quoted(others[0])}; send the file as "file", and options in the query.'
            )
        file = form.get("file")
        if not isinstance(file, UploadFile):
            raise InvalidInput(
                'The form has no file in the field "file"; with curl, write -F file=@table.csv.'
            )
        return File(
            io.BytesIO(await file.read()), "".join(filter(str.isprintable, file.filename or "")) or None
        )
    finally:
        await form.close()
