"""The operator's webhook: single requests, and then a whole service."""

import base64
import ssl
import subprocess
import threading
import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from epochal.errors import Invalid
from epochal.server.processes import webhook
from epochal.server.processes.courier import LONGEST_RETRY_SECONDS, retry_seconds
from epochal.server.processes.webhook import Undelivered, Webhook
from epochal.settings import Settings
from harness.receiver import SECRET, TOKEN, Receiver
from harness.servers import until
from harness.stack import open_stack

EVENT = {"id": "event_1", "type": "job.failed", "created_at": 86_400.5, "data": {"name": "x"}}


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


def send(url, event=EVENT):
    Webhook(Settings(webhook_url=url, webhook_secret=SECRET)).send(event)


def test_the_reference_library_accepts_any_text(receiver):
    @given(st.text())
    def check(name):
        send(receiver.url, EVENT | {"data": {"name": name}})
        assert receiver.accepted[-1] == {
            "id": "event_1",
            "type": "job.failed",
            "timestamp": "1970-01-02T00:00:00.500000Z",
            "data": {"name": name},
        }

    check()


def test_the_address_keeps_its_query_and_its_password(receiver):
    send(receiver.url.replace("//", "//me:p%40ss%C3%A9@"))
    (request,) = receiver.requests
    assert request.path == f"/hook?key={TOKEN}"
    assert (
        request.headers["authorization"]
        == f"Basic {base64.b64encode('me:p@ssé'.encode()).decode()}"
    )


def trickle(request):
    for _ in range(600):
        request.wfile.write(b"H")
        time.sleep(0.05)


def echo(request):
    request.wfile.write(f"{request.requestline}\r\n".encode())


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda _: 500, "HTTP 500"),
        (lambda _: 307, "HTTP 307; redirects are not followed"),
        (lambda _: None, "RemoteDisconnected"),
        (echo, "BadStatusLine"),
        (lambda request: request.rfile.read(1), "no reply within 1 seconds"),
        (trickle, "no reply within 1 seconds"),
    ],
    ids=["error", "redirect", "hang-up", "echo", "silence", "trickle"],
)
def test_a_bad_reply_is_a_failure_that_quotes_nothing(receiver, monkeypatch, answer, cause):
    monkeypatch.setattr(webhook, "TIMEOUT_SECONDS", 1)
    receiver.answer = answer
    with pytest.raises(Undelivered, match=f"^{cause}$"):
        send(receiver.url)
    assert len(receiver.requests) == 1


def test_a_dead_receiver_is_a_failure():
    with Receiver() as receiver:
        pass
    with pytest.raises(Undelivered, match="refused"):
        send(receiver.url)


def test_a_certificate_is_verified(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = (
        "openssl req -x509 -nodes -newkey ed25519 -subj /CN=x -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Receiver(tls) as receiver:
        with pytest.raises(Undelivered, match="certificate verify failed"):
            send(receiver.url)
        assert not receiver.requests
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        send(receiver.url)
        assert receiver.accepted


@pytest.mark.parametrize(
    ("url", "secret", "named"),
    [
        *((url, SECRET, "URL") for url in ("hunter2", "ftp://hunter2", "http:///hunter2")),
        *((url, SECRET, "URL") for url in ("http://a:hunter2", "http://a..b/hunter2")),
        *(("http://127.0.0.1", s, "SECRET") for s in (None, "whsec_hunter2", "hunter2!" * 9)),
    ],
)
def test_bad_settings_are_named_and_not_echoed(url, secret, named):
    with pytest.raises(Invalid, match=f"^EPOCHAL_WEBHOOK_{named}") as refusal:
        Webhook(Settings(webhook_url=url, webhook_secret=secret))
    assert "hunter2" not in str(refusal.value)


def test_retries_back_off_up_to_a_limit():
    waits = [retry_seconds(failures) for failures in range(10)]
    assert waits == sorted(waits)
    assert waits[0] <= 1 < 400 < waits[-1] < retry_seconds(10**4) * 1.3
    assert retry_seconds(10**4) <= LONGEST_RETRY_SECONDS


@pytest.fixture(scope="module")
def stack():
    """The API and the slot, which cause the events, know nothing of the webhook."""
    with Receiver() as receiver, open_stack() as stack:
        stack.receiver = receiver
        env = {f"EPOCHAL_{name.upper()}": value for name, value in receiver.settings.items()}
        stack.sender = stack.start("worker", "--workers", 0, **env)
        stack.serve()
        until(lambda: stack.sender.events("started"))
        yield stack


def only_event(stack, work):
    (event,) = until(lambda: stack.receiver.about(work["id"]))
    return event


def test_ended_work_of_every_kind_is_told(stack):
    api = stack.api
    rows = "x,y\n" + "".join(f"{x},{'ab'[x > 30]}\n" for x in range(60))
    dataset = api.upload(rows)["id"]
    plain = {"model": {"hidden": [4]}, "training": {"epochs": 2}}
    job = api.train({"dataset": dataset, "target": "y", "name": "Één", "alias": "won", **plain})
    event = only_event(stack, job)
    assert event["type"] == "job.succeeded"
    assert event["data"] == {name: job[name] for name in event["data"]}
    assert event["data"]["model_id"]
    assert event["data"]["promotion"]
    told, ended = map(datetime.fromisoformat, (event["timestamp"], job["finished_at"]))
    assert told >= ended

    use = {"model": job["model_id"], "dataset": dataset}
    base = {"dataset": "xor-blobs", **plain}
    sweep = {"base": base, "trials": 1, "space": {"training.batch_size": {"choices": [16, 32]}}}
    for kind, spec in {"scoring": use, "evaluation": use, "sweep": sweep}.items():
        reply = api.post(f"/v1/{kind}s", json=spec)
        assert reply.status_code == 202, reply.text
        assert only_event(stack, reply.json())["type"] == f"{kind}.succeeded"

    endless = api.submit({"dataset": "xor", "training": {"epochs": 10**6, "early_stopping": None}})
    for action in ("pause", "resume", "cancel"):
        api.post(f"/v1/jobs/{endless['id']}/{action}").raise_for_status()
    assert only_event(stack, endless)["type"] == "job.cancelled"


def test_every_change_of_an_alias_is_told(stack):
    api = stack.api
    first = api.train({"dataset": "xor", "alias": "live"})["model_id"]
    second = api.train({"dataset": "xor"})["model_id"]
    for _ in range(2):  # The repeat changes nothing.
        api.put("/v1/aliases/live", json={"model_id": second}).raise_for_status()
    api.post("/v1/aliases/live/rollback").raise_for_status()
    api.delete("/v1/aliases/live").raise_for_status()
    until(lambda: any(e["type"] == "alias.deleted" for e in stack.receiver.about("live")))
    assert [(event["type"], *event["data"].values()) for event in stack.receiver.about("live")] == [
        ("alias.changed", "live", first, "job", None),
        ("alias.changed", "live", second, "set", first),
        ("alias.changed", "live", first, "rollback", second),
        ("alias.deleted", "live", first),
    ]


def test_a_failing_receiver_holds_up_no_job_and_misses_no_event(stack):
    receiver, mended = stack.receiver, threading.Event()
    earlier = len(receiver.requests)
    receiver.answer = lambda _: mended.wait(60) and 503
    jobs = [stack.api.train({"dataset": "xor"})]
    until(lambda: receiver.requests[earlier:])
    jobs.append(stack.api.train({"dataset": "xor"}))
    receiver.answer = lambda _: 200
    mended.set()

    events = [only_event(stack, job) for job in jobs]
    (failure,) = stack.sender.events("webhook failed")
    assert (failure["event_id"], failure["cause"]) == (events[0]["id"], "HTTP 503")
    assert failure["waiting"] == 2
    assert TOKEN not in stack.logs()
    assert SECRET.removeprefix("whsec_") not in stack.logs()
