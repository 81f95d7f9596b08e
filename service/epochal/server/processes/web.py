"""An API process: aiohttp on uvloop, with Flask behind it."""

import asyncio
import gc
import os
import signal
import socket
import sys
import threading

import uvloop

from epochal.server.logs import configure_logs
from epochal.server.processes.children import exit_with_parent
from epochal.settings import load_settings


async def serve(listener: socket.socket) -> None:
    from epochal.server.app import create_app
    from epochal.server.front.connections import serving
    from epochal.server.front.handler import Front
    from epochal.server.operations.service import Service

    service = Service(load_settings())
    app = create_app(service)

    def get_ready() -> None:
        from epochal.learning.warm import warm_up
        from epochal.server.serving import json_numbers

        service.waker.wake()  # Connects to the broker, which the first job would wait for.
        json_numbers.warm_up()
        warm_up()
        gc.freeze()  # Else each full collection walks all that was imported, for 80 ms.
        app.extensions["epochal"].predictor.is_warm = True

    threading.Thread(target=get_ready, name="warm-up", daemon=True).start()
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(signal_number, stopping.set)
    async with serving(Front(app), listener, service.settings.client_timeout_seconds):
        await stopping.wait()
    os._exit(0)  # Threads may be waiting for a database, and all that was promised is in it.


def main(descriptor: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    loop = uvloop.new_event_loop()
    exit_with_parent(lambda: asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result())
    configure_logs()
    # The loop often gives up the GIL. Beside busy threads, each wait is this long.
    sys.setswitchinterval(0.001)
    loop.run_until_complete(serve(socket.socket(fileno=int(descriptor))))


if __name__ == "__main__":
    main(*sys.argv[1:])
