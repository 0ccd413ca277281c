"""Messages from a worker to the server. Both ends are our own processes, so they may be pickled."""

import asyncio
import pickle
import socket
import struct
import threading
from typing import Any

_LENGTH = struct.Struct("!Q")
_sending = threading.Lock()


def send_message(channel: socket.socket, message: object) -> None:
    """Blocks while the server is behind, so a slow client slows the worker and nothing piles up."""
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    with _sending:
        channel.sendall(_LENGTH.pack(len(data)) + data)


async def receive_message(channel: socket.socket) -> Any:
    """Raises `EOFError` if the worker has died."""
    (length,) = _LENGTH.unpack(await _receive_exactly(channel, _LENGTH.size))
    return pickle.loads(await _receive_exactly(channel, length))


async def _receive_exactly(channel: socket.socket, size: int) -> memoryview:
    loop = asyncio.get_running_loop()
    buffer = memoryview(bytearray(size))
    filled = 0
    while filled < size:
        received = await loop.sock_recv_into(channel, buffer[filled:])
        if not received:
            raise EOFError
        filled += received
    return buffer
