"""Read a posted form: its text fields, its file, and the options for reading that file."""

import io
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TypeVar

from fastapi import Request
from starlette.datastructures import FormData, UploadFile

from foldwise.api.http.json_body import validated
from foldwise.api.http.params import service_of
from foldwise.api.http.uploads import File
from foldwise.domain.core.errors import InvalidInput
from foldwise.ingest.options import ReadOptions
from foldwise.render.pages.fields import FormValues

Options = TypeVar("Options", bound=ReadOptions)

_LIST_OPTIONS = ("missing", "categorical", "numeric")
_FIELDS_BESIDES_COLUMNS = 100


@asynccontextmanager
async def posted_form(request: Request) -> AsyncIterator[FormData]:
    max_fields = service_of(request).settings.max_columns + _FIELDS_BESIDES_COLUMNS
    async with request.form(max_files=1, max_fields=max_fields) as form:
        yield form


def text_values(form: FormData) -> FormValues:
    """Collect the fields that were filled in. A field that was left empty keeps its default."""
    values = FormValues()
    for name, value in form.multi_items():
        if isinstance(value, str) and value.strip():
            values.setdefault(name, []).append(value)
    return values


async def picked_file(form: FormData) -> File:
    file = form.get("file")
    if not isinstance(file, UploadFile) or not file.filename:
        raise InvalidInput("Choose a file first.")
    return File(io.BytesIO(await file.read()), "".join(filter(str.isprintable, file.filename)) or None)


def read_options(options_type: type[Options], values: FormValues) -> Options:
    """An option that takes a list has one entry on each line of its field."""
    given: dict[str, object] = {}
    for name in options_type.model_fields.keys() & values.keys():
        text = values.one(name)
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        given[name] = lines if name in _LIST_OPTIONS else text
    return validated(options_type, given)
