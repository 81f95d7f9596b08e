"""A training slot: one Celery worker that runs one job at a time, in its own process."""

import gc
import os
import signal
import sys
import threading
import warnings

from celery import signals
from celery.exceptions import SecurityWarning

from epochal.server.dispatch.celery_app import RUN_NEXT_JOB, create_celery
from epochal.server.logs import configure_logs, log
from epochal.server.operations.service import Service
from epochal.server.processes.children import exit_with_parent
from epochal.server.store.queue import Slot
from epochal.settings import load_settings


def main(worker_id: str, number: str, cores: str) -> None:
    # Until Celery is up there is no job to save, so Ctrl-C may simply end the process.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    exit_with_parent()
    configure_logs()
    from epochal.learning.warm import warm_up
    from epochal_worker.runner import Runner

    service, draining = Service(load_settings()), threading.Event()
    runner = Runner(service, Slot(worker_id, int(number), int(cores)), draining)
    warm_up()
    gc.freeze()
    os.nice(5)  # Predictions and polls on this machine come before training.

    working = threading.Lock()

    def exit_if_drained() -> None:
        # All is in SQL by now. Celery's own shutdown would wait seconds for the broker.
        if draining.is_set() and not working.locked():
            os._exit(0)

    def run_next_job() -> None:
        try:
            with working:
                runner.run_queued_work()
        finally:
            exit_if_drained()

    def drain(*_: object) -> None:
        draining.set()
        exit_if_drained()

    def on_ready(**_: object) -> None:
        # Celery's own handlers would abort the job on a second Ctrl-C, and restart on SIGHUP.
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, drain)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        log.info("slot ready", slot=int(number), pid=os.getpid())

    signals.worker_ready.connect(on_ready)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Keeps our handlers in place.
    # Celery's advice to root is about pickled messages, and names an option that we don't have.
    warnings.simplefilter("ignore", SecurityWarning)
    celery = create_celery(service.settings)
    celery.task(run_next_job, name=RUN_NEXT_JOB)
    celery.Worker(
        hostname=f"{number}@{worker_id}",
        pool_cls="solo",
        concurrency=1,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
