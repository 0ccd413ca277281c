"""The HTTP/1.1 protocol of uvicorn, extended to accept request heads that its parser mishandles."""

import re
import string
from urllib.parse import quote_from_bytes

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from foldwise.api.http.problems import problem

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_UPGRADE_HEADER = re.compile(rb"\r\nupgrade:[^\r\n]*", re.IGNORECASE)
_MAX_HELD_BYTES = 2**16


class Protocol(HttpToolsProtocol):
    _between_requests = True
    _incomplete_head = b""

    def data_received(self, data: bytes) -> None:
        if self._between_requests:
            data = self._incomplete_head + data
            end = _END_OF_HEAD.search(data)
            # What does not start like a method goes to the parser at once, which refuses it.
            if end is None and data[:1].isalpha() and len(data) < _MAX_HELD_BYTES:
                self._incomplete_head = data
                return
            self._incomplete_head = b""
            length = end.end() if end else len(data)
            data = _parsable(data[:length]) + data[length:]
        super().data_received(data)

    def on_message_begin(self) -> None:
        self._between_requests = False
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self._between_requests = True
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        detail = "This is not valid HTTP: the URL holds a space or passes 64 KB, or a header is malformed."
        answer = problem(400, detail, {"Connection": "close"})
        headers = b"".join(b"%s: %s\r\n" % header for header in answer.raw_headers)
        self.transport.write(b"HTTP/1.1 400 Bad Request\r\n%s\r\n%s" % (headers, answer.body))
        self.transport.close()


def _parsable(head: bytes) -> bytes:
    """Rewrite two things that common clients send, and httptools mishandles.

    Java's HttpClient and `curl --http2` offer `Upgrade: h2c`. A server may ignore that (RFC 9110, section
    7.8), but httptools drops the body. And curl sends a query such as `?where=纹理:清晰` as it was typed.
    """
    line, line_break, headers = _UPGRADE_HEADER.sub(b"", head).partition(b"\r\n")
    if not line.isascii():
        line = quote_from_bytes(line, safe=string.printable).encode()
    return line + line_break + headers
