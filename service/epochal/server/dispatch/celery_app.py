"""The Celery configuration that publishers and slots share."""

from celery import Celery

from epochal.settings import Settings

RUN_NEXT_JOB = "epochal.run_next_job"


def create_celery(settings: Settings) -> Celery:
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

        app.conf.broker_url = settings.broker_url.get_secret_value()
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
