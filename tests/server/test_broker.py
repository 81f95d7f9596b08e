"""Which broker gets the wake-ups, and who is trusted with its password."""

import subprocess

import pytest
from kombu.exceptions import OperationalError

from epochal.errors import Invalid
from epochal.server.dispatch.celery_app import RUN_NEXT_JOB, create_celery
from epochal.settings import Settings
from harness.servers import Redis, free_port, missing_servers


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """The port of a Redis whose certificate is for 127.0.0.1 alone, and that certificate."""
    if missing := missing_servers():
        pytest.skip(f"needs {missing} installed")
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    key, certificate = folder / "key", folder / "certificate"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *request.split(), *names], check=True, capture_output=True)
    files = ["--tls-cert-file", certificate, "--tls-key-file", key]
    with Redis("--tls-port", port, "--tls-auth-clients", "no", *files):
        yield port, certificate


def wake(**settings):
    with create_celery(Settings(**settings)) as celery:
        celery.conf.broker_transport_options["max_retries"] = 0
        with celery.connection_for_write() as connection:
            celery.send_task(RUN_NEXT_JOB, connection=connection)
        with celery.connection_for_read() as connection:
            return connection.default_channel.queue_purge("epochal")


@pytest.mark.parametrize(
    ("host", "query", "is_trusted"),
    [
        ("127.0.0.1", "", False),
        ("127.0.0.1", "?ssl_ca_certs={}", True),
        ("localhost", "?ssl_ca_certs={}", False),
        ("localhost", "?ssl_cert_reqs=none", True),
        ("localhost", "?ssl_cert_reqs=CERT_NONE", True),
    ],
)
def test_rediss_verifies_the_certificate_and_its_name(tls, host, query, is_trusted):
    port, certificate = tls
    url = f"rediss://:{Redis.password}@{host}:{port}/0{query.format(certificate)}"
    if is_trusted:
        assert wake(broker_url=url) == 1
    else:
        with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            wake(broker_url=url)


def test_a_mistyped_tls_option_is_refused():
    with pytest.raises(Invalid, match="ssl_cert_reqs"):
        create_celery(Settings(broker_url="rediss://127.0.0.1?ssl_cert_reqs=yes"))


@pytest.mark.parametrize("name", ["BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL"])
def test_another_applications_celery_variables_are_ignored(tls, monkeypatch, name):
    port, certificate = tls
    url = f"rediss://:{Redis.password}@127.0.0.1:{port}/0?ssl_ca_certs={certificate}"
    monkeypatch.setenv(f"CELERY_{name}", url.replace("/0?", "/1?").replace("secret", "wrong"))
    assert wake(broker_url=url) == 1
