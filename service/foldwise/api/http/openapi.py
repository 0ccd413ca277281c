"""Add error responses and API keys to the OpenAPI document, since the routes do not declare them."""

from typing import Any

from foldwise.api.http.access import PUBLIC_PATHS
from foldwise.api.http.problems import MEDIA_TYPE, ProblemDetails

_ERRORS = {
    "404": "No resource has that id.",
    "422": "The request is not valid, or asks for more than a limit allows.",
    "4XX": "No key (401), not allowed (403), a conflict (409), too large (413) or a full queue (429).",
    "5XX": "The database is down (503) or its disk is full (507).",
}


def complete(document: dict[str, Any], *, with_keys: bool) -> dict[str, Any]:
    schemas = document["components"]["schemas"]
    schemas["ProblemDetails"] = ProblemDetails.model_json_schema()
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}
    if with_keys:
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            for status, description in _ERRORS.items():
                if status != "404" or "{" in path or "requestBody" in operation:
                    operation["responses"][status] = {"description": description, "content": content}
            if with_keys and path not in PUBLIC_PATHS:
                operation["security"] = [{"key": []}]
    return document
