"""How a predict route reads its request and answers, whatever the model."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any, Literal, TypeAlias

from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from foldwise.api.http.json_body import parse_json, validated
from foldwise.api.http.params import service_of
from foldwise.api.http.responses import FastJSON, dumps, streamed
from foldwise.api.http.uploads import FILE_PICKER, read_file
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.schema import Text
from foldwise.ingest.options import ReadOptions
from foldwise.usecases.models.batches import csv_pieces, json_pieces
from foldwise.usecases.models.prediction import (
    Coverage,
    Predicted,
    PredictionCall,
    PredictionResult,
    PredictRequest,
)
from foldwise.usecases.models.predictor import Predictor

_SMALL_BODY = 4_096
WARNINGS_HEADER = "Foldwise-Warnings"
_MAX_HEADER = 4_000

# `curl -d` and `--data-binary` label every body as a form, so only these types are sure to mean a file.
# Otherwise one JSON object is a request, and several are a JSON Lines file.
_FILE_TYPES = {"multipart/form-data", "text/csv", "application/x-ndjson", "application/jsonl"}
_ONE_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s*+\{(?![^\n]*\}\r?\n\s*\{)")


class PredictQuery(ReadOptions):
    keep: list[Text] = Field(default_factory=list)
    """Columns to carry along into the answer, such as an id."""
    explain: bool = False
    """Give each row's path through the tree, in words."""
    contributions: bool = False
    """Give each column's Shapley value: how much it moved the row's prediction from the average."""
    interval: Coverage | None = None
    """For a number: give a range that holds the true value in this share of rows, such as 0.9."""
    probabilities: bool = False
    """Add a column with each class's probability to a CSV answer. A JSON answer always has them."""
    format: Literal["json", "csv"] | None = None
    """The format of the answer. Default: CSV for a file, else JSON."""


_NO_QUERY = PredictQuery()
_QUERY_SCHEMAS = PredictQuery.model_json_schema()["properties"]


async def _read_query(request: Request) -> PredictQuery:
    """FastAPI's own reading of a query model takes as long as all the rest of a one-row prediction."""
    if not request.scope["query_string"]:
        return _NO_QUERY
    given = request.query_params
    repeated = {name: given.getlist(name) for name in ("keep", "missing") if name in given}
    return validated(PredictQuery, dict(given) | repeated)


PredictQueryDep: TypeAlias = Annotated[PredictQuery, Depends(_read_query)]


async def predict(predictor: Predictor, request: Request, query: PredictQuery) -> Response:
    call = await _read_call(request, query)

    def answer() -> Response:
        return _respond(*predictor.answer(service_of(request), call), call, query)

    return answer() if call.is_small and predictor.model.predicts_quickly else await run_in_threadpool(answer)


async def _read_call(request: Request, query: PredictQuery) -> PredictionCall:
    media_type = request.headers.get("content-type", "").partition(";")[0]
    body = (await read_file(request)).data
    if not body:
        raise InvalidInput('The body is empty: send {"rows": [...]}, {"dataset_id": ...} or a file.')
    if media_type in _FILE_TYPES or not _ONE_OBJECT.match(body):
        extras = query.explain, query.contributions, query.interval
        return PredictionCall(body, query, tuple(query.keep), *extras, query.format != "json")

    def parse() -> PredictRequest:
        return validated(PredictRequest, parse_json(body, service_of(request).settings))

    asked = parse() if len(body) <= _SMALL_BODY else await run_in_threadpool(parse)
    explain = asked.explain or query.explain
    extras = explain, asked.contributions or query.contributions, asked.interval or query.interval
    is_small = len(body) <= _SMALL_BODY and asked.rows is not None and not any(extras)
    return PredictionCall(asked, query, (*asked.keep, *query.keep), *extras, query.format == "csv", is_small)


def _respond(
    batches: Iterator[PredictionResult], n_batches: int, call: PredictionCall, query: PredictQuery
) -> Response:
    if not call.wants_csv:
        if n_batches == 1:
            return FastJSON(next(batches).as_json())
        return streamed(json_pieces(batches, dumps), "application/json")
    first = next(batches)
    response = streamed(csv_pieces(chain([first], batches), query.probabilities), "text/csv")
    warnings = [finding.model_dump() for finding in first.inputs.findings]
    if warnings:
        while len(text := json.dumps(warnings)) > _MAX_HEADER and len(warnings) > 1:
            del warnings[len(warnings) // 2 :]
        response.headers[WARNINGS_HEADER] = text
    return response


_IRIS_ROW = {
    "sepal length (cm)": 6.1,
    "sepal width (cm)": 2.8,
    "petal length (cm)": 4.7,
    "petal width (cm)": 1.2,
}
_IRIS_CSV = f"{','.join(_IRIS_ROW)}\n{','.join(map(str, _IRIS_ROW.values()))}\n"
ROUTE: dict[str, Any] = {
    "response_model": Predicted,
    "responses": {
        200: {
            "content": {"text/csv": {"schema": {"type": "string"}}},
            "headers": {
                WARNINGS_HEADER: {
                    "description": "With CSV: `warnings`, as JSON.",
                    "schema": {"type": "string"},
                }
            },
        }
    },
    "openapi_extra": {
        "parameters": [
            {"name": name, "in": "query", "schema": schema, "description": schema.get("description", "")}
            for name, schema in _QUERY_SCHEMAS.items()
        ],
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {
                    "schema": PredictRequest.model_json_schema(),
                    "examples": {
                        "One iris": {"value": {"rows": [_IRIS_ROW]}},
                        "A dataset": {"value": {"dataset_id": "iris"}},
                    },
                },
                "text/csv": {"schema": {"type": "string"}, "example": _IRIS_CSV},
                **FILE_PICKER,
            },
        },
    },
}
