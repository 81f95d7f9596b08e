"""The API process: Granian, with a worker process for each `--web-workers`."""

import gc
import multiprocessing
import os
import sys
import threading
from typing import TYPE_CHECKING

from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from epochal.server.logs import configure_logs
from epochal.server.processes.children import exit_with_parent
from epochal.settings import load_settings

if TYPE_CHECKING:
    from flask import Flask

# Threads beyond those that waiting clients may hold. Granian starts them only as needed.
FREE_THREADS = 100
MAX_CONNECTIONS = 4096
# By default glibc returns each batch's buffers to the kernel, and faulting them in again for the
# next batch takes longer than predicting it. Other C libraries ignore these variables.
MALLOC = {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TOP_PAD_": "33554432"}


def load_app() -> "Flask":
    """Runs in each of Granian's workers, which alone pay for these imports."""
    if parent := multiprocessing.parent_process():
        exit_with_parent(parent.join)
    from epochal.learning.warm import warm_up
    from epochal.server.app import create_app
    from epochal.server.operations.service import Service
    from epochal.server.serving import json_numbers

    configure_logs()
    # A prediction gives up the GIL several times. Beside busy threads, each wait is this long.
    sys.setswitchinterval(0.001)
    service = Service(load_settings())
    app = create_app(service)

    def get_ready() -> None:
        service.waker.wake()  # Connects to the broker, which the first job would wait for.
        json_numbers.warm_up()
        warm_up()
        gc.freeze()  # Else each full collection walks all that was imported, for 80 ms.

    threading.Thread(target=get_ready, name="warm-up", daemon=True).start()
    return app


def main(host: str, port: str, workers: str) -> None:
    # A forked worker would inherit the thread below, half-way through a read.
    multiprocessing.set_start_method("spawn")
    exit_with_parent()
    os.environ.update(MALLOC | os.environ)  # for the workers
    Granian(
        "epochal.server.processes.web:load_app",
        factory=True,
        interface=Interfaces.WSGI,
        address=host,
        port=int(port),
        workers=int(workers),
        blocking_threads=load_settings().max_waiting_clients + FREE_THREADS,
        backpressure=MAX_CONNECTIONS,
        respawn_failed_workers=True,
        respawn_interval=0,
        workers_kill_timeout=2,
        log_level=LogLevels.error,
    ).serve()


if __name__ == "__main__":
    main(*sys.argv[1:])
