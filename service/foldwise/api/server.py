"""Serve the application with uvicorn."""

import asyncio
import gc
import logging
import socket
import threading
import time

import uvicorn
from fastapi import FastAPI

from foldwise.api.app import create_app
from foldwise.api.http.access import is_loopback
from foldwise.api.http.protocol import Protocol
from foldwise.domain.core.errors import InvalidInput
from foldwise.jobs.compilation import compile_kernels
from foldwise.settings import Settings

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, host: str, port: int) -> None:
        config = uvicorn.Config(
            app,
            host,
            port,
            http=Protocol,
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            # Longer than proxies and clients keep an idle connection, so that it is they who close it.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=20,
        )
        super().__init__(config)
        self._runner = app.state.service.runner

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # The libraries' long-lived objects would make every full garbage collection a visible pause.
        gc.freeze()
        threading.Thread(target=self._load_kernels, daemon=True).start()
        host, port = self.servers[0].sockets[0].getsockname()[:2]
        log.info("Serving on http://%s:%d (see /docs)", f"[{host}]" if ":" in host else host, port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn waits for open requests first, and those may be waiting for a job.
        await asyncio.to_thread(self._runner.stop)
        await super().shutdown(sockets)

    def _load_kernels(self) -> None:
        """Small requests need the kernels too. Waiting for a worker leaves the compiling to that process."""
        while not self._runner.ready:
            time.sleep(0.1)
        compile_kernels()


def run_server(settings: Settings, host: str, port: int) -> None:
    if not settings.has_keys and not is_loopback(host):
        raise InvalidInput(f"Serving on {host} would let anyone in; set FOLDWISE_API_KEYS first.")
    _Server(create_app(settings), host, port).run()
