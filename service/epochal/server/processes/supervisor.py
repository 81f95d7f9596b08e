"""Starts the API and the training slots, restarts them, and stops them in good order."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryDirectory

from epochal.errors import Conflict, Invalid, Outage, Unavailable
from epochal.server.logs import configure_logs, log
from epochal.server.operations.reconcile import Reconciler
from epochal.server.operations.service import Service
from epochal.server.processes.capacity import Capacity
from epochal.server.processes.children import CHECK_SECONDS, STOP_SECONDS, Child
from epochal.server.processes.courier import Courier
from epochal.server.processes.webhook import Webhook
from epochal.server.store import queue, workers
from epochal.server.store.migrate import migrate, migrate_once_up
from epochal.server.store.sql import new_id
from epochal.settings import Settings, is_loopback, load_settings

# A process may be frozen for a lease, but a very short one would leave too few beats to judge by.
LEAST_PATIENCE_SECONDS = 2
# Each slot is one core. BLAS threads on top of that would fight over the others.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# By default glibc returns each batch's buffers to the kernel, and faulting them in again for the
# next batch takes longer than predicting it. What it keeps instead, it keeps in each arena.
MALLOC = {
    "MALLOC_MMAP_THRESHOLD_": "16777216",
    "MALLOC_TOP_PAD_": "16777216",
    "MALLOC_ARENA_MAX": "2",
    # Polars frees even while idle, and before the next large request has grown.
    "_RJEM_MALLOC_CONF": "background_thread:true,dirty_decay_ms:50,muzzy_decay_ms:0",
}


@dataclass(frozen=True)
class Web:
    host: str
    port: int
    workers: int


def supervise(
    slot_count: int | None, web: Web | None = None, on_started: Callable[[], None] | None = None
) -> None:
    """Run until SIGINT, SIGTERM or SIGHUP, by default with as many slots as there is room for."""
    configure_logs()
    settings = load_settings()
    capacity = Capacity.measure()
    if slot_count is None:
        slot_count = capacity.default_slots(web.workers if web else 0)
    webhook = Webhook(settings) if settings.webhook_url else None
    listener = _listen(settings, web) if web else None
    service = Service(settings)
    if web:
        migrate(service.database)  # To wait would be to hold a port that answers nothing.
    else:
        migrate_once_up(service.database)

    stopping = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal_number != signal.SIGHUP or signal.getsignal(signal_number) != signal.SIG_IGN:
            signal.signal(signal_number, lambda *_: stopping.set())

    if webhook:
        courier = Courier(service, webhook)
        courier.subscribe()  # Before any work can end.
        _in_background(lambda: courier.run_until(stopping))

    worker_id, cores = new_id("worker"), max(slot_count, capacity.cores)
    children: dict[Child, queue.Slot | None] = {}

    def count_slots() -> int:
        return slot_count - sum(not c.is_responsive for c, slot in children.copy().items() if slot)

    reconciler = Reconciler(service, worker_id, count_slots if slot_count else None)
    reconciler.run_once()
    # On a thread of its own, so that a hanging database never delays a restart or the end.
    reconciling = _in_background(lambda: reconciler.run_until(stopping))

    # Metrics are mapped files, and on a full disk a write to one would kill its process.
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with TemporaryDirectory(prefix="epochal-metrics-", dir=in_memory) as metrics_dir:
        env = {"NUMBA_NUM_THREADS": str(capacity.cores), **os.environ, **ONE_THREAD}
        env["PROMETHEUS_MULTIPROC_DIR"] = metrics_dir
        patience = max(settings.lease_seconds, LEAST_PATIENCE_SECONDS)
        start = partial(Child, env=env, patience=patience)
        if web and listener:
            # The socket outlives each API process, so a restart refuses no connection.
            for _ in range(web.workers):
                children[
                    start("epochal.server.processes.web", env=MALLOC | env, shared=listener)
                ] = None
            shown = f"[{web.host}]" if ":" in web.host else web.host
            log.info("serving", url=f"http://{shown}:{web.port}")
        for number in range(slot_count):
            slot = queue.Slot(worker_id, number, cores)
            children[start("epochal_worker", worker_id, number, cores)] = slot
        log.info("started", slots=slot_count, **capacity._asdict(), home=str(settings.home))
        if on_started:
            _in_background(on_started)
        try:
            while not stopping.wait(CHECK_SECONDS):
                _replace_dead_and_frozen(service, children)
        finally:
            stopping.set()
            _stop(children)
    _in_background(lambda: _retire(service, worker_id, reconciling)).join(1)


def check_worker() -> None:
    """A container's health check."""
    with Service(load_settings()).database.read() as connection:
        if not workers.is_alive_here(connection):
            raise Unavailable("No worker on this host has a slot that responds.")


def _listen(settings: Settings, web: Web) -> socket.socket:
    if not is_loopback(web.host) and settings.api_key is None:
        raise Invalid(
            f"{web.host} can be reached from other machines, so it needs a key. "
            "Set EPOCHAL_API_KEY, or leave --host at 127.0.0.1."
        )
    family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
    try:
        return socket.create_server(
            (web.host, web.port), family=family, dualstack_ipv6=web.host == "::"
        )
    except OSError as error:
        raise Conflict(
            f"Cannot listen on {web.host}:{web.port}: {error.strerror}. "
            "Stop what is using it, or choose another --port."
        ) from None


def _replace_dead_and_frozen(service: Service, children: dict[Child, queue.Slot | None]) -> None:
    for child, slot in children.items():
        child.kill_frozen()
        if child.needs_restart():
            log.warning("restarting a child", pid=child.process.pid, code=child.process.returncode)
            child.reap()
            if slot:
                # Its job need not wait for the lease to run out.
                cause = child.cause_of_death
                with suppress(Outage), service.database.write() as connection:
                    queue.release(connection, queue.on_slot(slot), crashed=True, cause=cause)
            child.start()


def _stop(children: dict[Child, queue.Slot | None]) -> None:
    log.info("stopping")
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        child.process.terminate()
    for child in children:
        child.reap(deadline)


def _retire(service: Service, worker_id: str, reconciling: threading.Thread) -> None:
    """Requeue the jobs of slots that had to be killed, and leave the list of workers."""
    reconciling.join()
    with suppress(Outage), service.database.write() as connection:
        queue.release(connection, queue.on_worker(worker_id), crashed=False)
        workers.retire(connection, worker_id)


def _in_background(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
