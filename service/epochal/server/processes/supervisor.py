"""Starts the API and the training slots, restarts them, and stops them in good order."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from epochal.errors import Conflict, Invalid, Outage, Unavailable
from epochal.server.logs import configure_logs, log
from epochal.server.operations.reconcile import Reconciler
from epochal.server.operations.service import Service
from epochal.server.processes.children import STOP_SECONDS, Child
from epochal.server.store import queue, workers
from epochal.server.store.migrate import migrate
from epochal.server.store.sql import new_id
from epochal.settings import Settings, is_loopback, load_settings

CHECK_SECONDS = 0.2
# Each slot is one core. BLAS threads on top of that would fight over the others.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


@dataclass(frozen=True)
class Web:
    host: str
    port: int
    workers: int


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def supervise(
    slot_count: int | None, web: Web | None = None, on_started: Callable[[], None] | None = None
) -> None:
    """Run until SIGINT, SIGTERM or SIGHUP, by default with a slot for each core."""
    configure_logs()
    settings = load_settings()
    slot_count = usable_cores() if slot_count is None else slot_count
    address = _check_address(settings, web) if web else None
    service = Service(settings)
    migrate(service.database)

    stopping = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal_number != signal.SIGHUP or signal.getsignal(signal_number) != signal.SIG_IGN:
            signal.signal(signal_number, lambda *_: stopping.set())

    worker_id, cores = new_id("worker"), max(slot_count, usable_cores())
    reconciler = Reconciler(service, worker_id, slot_count)
    reconciler.run_once()
    # On a thread of its own, so that a hanging database never delays a restart or the end.
    reconciling = _in_background(lambda: reconciler.run_until(stopping))

    with TemporaryDirectory(prefix="epochal-metrics-") as metrics_dir:
        env = os.environ | ONE_THREAD | {"PROMETHEUS_MULTIPROC_DIR": metrics_dir}
        children: dict[Child, queue.Slot | None] = {}
        if web:
            children[
                Child("epochal.server.processes.web", address, web.port, web.workers, env=env)
            ] = None
            shown = f"[{web.host}]" if ":" in web.host else web.host
            log.info("serving", url=f"http://{shown}:{web.port}")
        for number in range(slot_count):
            slot = queue.Slot(worker_id, number, cores)
            children[Child("epochal_worker", worker_id, number, cores, env=env)] = slot
        log.info("started", slots=slot_count, home=str(settings.home))
        if on_started:
            _in_background(on_started)
        try:
            while not stopping.wait(CHECK_SECONDS):
                _restart_dead(service, children)
        finally:
            stopping.set()
            _stop(children)
    _in_background(lambda: _retire(service, worker_id, reconciling)).join(1)


def check_worker() -> None:
    """A container's health check."""
    with Service(load_settings()).database.read() as connection:
        if not workers.is_alive_here(connection):
            raise Unavailable("No worker on this host has reported within its lease.")


def _check_address(settings: Settings, web: Web) -> str:
    """The IP address to listen on."""
    if not is_loopback(web.host) and settings.api_key is None:
        raise Invalid(
            f"{web.host} can be reached from other machines, so it needs a key. "
            "Set EPOCHAL_API_KEY, or leave --host at 127.0.0.1."
        )
    # Granian shares a port with any other Granian, which would split requests between two servers.
    family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
    try:
        with socket.create_server((web.host, web.port), family=family) as probe:
            return str(probe.getsockname()[0])
    except OSError as error:
        raise Conflict(
            f"Cannot listen on {web.host}:{web.port}: {error.strerror}. "
            "Stop what is using it, or choose another --port."
        ) from None


def _restart_dead(service: Service, children: dict[Child, queue.Slot | None]) -> None:
    for child, slot in children.items():
        if child.needs_restart():
            log.warning("restarting a child", pid=child.process.pid, code=child.process.returncode)
            child.reap()
            if slot:
                # Its job need not wait for the lease to run out.
                with suppress(Outage), service.database.write() as connection:
                    queue.release(connection, queue.on_slot(slot), crashed=True)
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
