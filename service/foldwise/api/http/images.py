"""Send a plot as an HTTP response."""

from typing import Any

from fastapi import Response

from foldwise.render.plots import ImageFormat

_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
# An SVG opened by itself is a document, which could otherwise run scripts.
_HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}

IMAGES: dict[int | str, dict[str, Any]] = {
    200: {
        "content": {
            media: {"schema": {"type": "string", "format": "binary"}} for media in _MEDIA_TYPES.values()
        }
    }
}


def image_response(image: bytes, format: ImageFormat) -> Response:
    return Response(image, media_type=_MEDIA_TYPES[format], headers=_HEADERS)
