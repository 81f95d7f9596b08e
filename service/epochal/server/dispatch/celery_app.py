"""The Celery configuration that publishers and slots share."""

import os
from urllib.parse import parse_qsl, urlencode

from celery import Celery

from epochal.errors import Invalid
from epochal.settings import Settings

RUN_NEXT_JOB = "epochal.run_next_job"


def create_celery(settings: Settings) -> Celery:
    # Celery puts these before its configuration, and they are meant for another application.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("epochal", set_as_current=False, fixups=[])
    app.conf.update(
        task_default_queue="epochal",
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        # A slot reads no message while it works, so it needs no prefetch limit. With one, a
        # message that could not be acknowledged in an outage would block the slot for good.
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    if settings.broker_url:
        from redis import connection

        app.conf.broker_url = _verified(settings.broker_url.get_secret_value())
        # Without these, a frozen Redis holds a caller for minutes, and a vanished one for ever.
        app.conf.broker_transport_options = {
            "socket_timeout": 2,
            "socket_connect_timeout": 2,
            "socket_keepalive": True,
            "socket_keepalive_options": connection.get_default_socket_keepalive_options(),  # type: ignore[attr-defined]
        }
    else:
        app.conf.broker_transport = "epochal.server.dispatch.embedded:Transport"
        app.conf.broker_host = "localhost"  # Unused, but kombu warns if there is none.
        app.conf.broker_transport_options = {"path": str(settings.home / "broker.db")}
    return app


def _verified(url: str) -> str:
    """Unless told otherwise, kombu accepts any certificate."""
    if not url.startswith("rediss://"):
        return url
    address, _, query = url.partition("?")
    options = {"ssl_cert_reqs": "required", **dict(parse_qsl(query))}
    mode = options["ssl_cert_reqs"] = options["ssl_cert_reqs"].lower().removeprefix("cert_")
    if mode not in ("required", "optional", "none"):
        raise Invalid("ssl_cert_reqs must be required or none", "EPOCHAL_BROKER_URL")
    options.setdefault("ssl_check_hostname", str(mode != "none"))
    return f"{address}?{urlencode(options)}"
