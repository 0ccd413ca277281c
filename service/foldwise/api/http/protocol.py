"""What happens to a request before it reaches the application."""

import string
from urllib.parse import quote_from_bytes

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from foldwise.api.http.problems import problem


class Protocol(HttpToolsProtocol):
    _between_requests = True

    def data_received(self, data: bytes) -> None:
        """curl sends a query such as `?where=纹理:清晰` as it was typed, which the parser would refuse."""
        if self._between_requests:
            line, end, rest = data.partition(b"\r\n")
            if not line.isascii():
                data = quote_from_bytes(line, safe=string.printable).encode() + end + rest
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
