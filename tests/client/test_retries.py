"""The client against a real service, behind a relay that loses replies or across a restart."""

import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from epochal import Client
from epochal.client import Unreachable, connection
from epochal.errors import Forbidden, NotFound, TooLarge, Unauthorized
from harness.servers import free_port
from harness.stack import open_stack
from tests.client.test_client import ENDLESS
from tests.samples import sales_lines


class Relay(socketserver.ThreadingTCPServer):
    """Passes requests on. While `to_lose` is above 0, it hangs up instead of passing a reply."""

    daemon_threads = True
    to_lose = 0

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.url = port, f"http://127.0.0.1:{self.server_address[1]}"

    def finish_request(self, caller, _):
        def pass_requests():
            with suppress(OSError):
                while chunk := caller.recv(1 << 16):
                    server.sendall(chunk)
                server.shutdown(socket.SHUT_RDWR)

        with socket.create_connection(("127.0.0.1", self.port)) as server, suppress(OSError):
            threading.Thread(target=pass_requests, daemon=True).start()
            while chunk := server.recv(1 << 16):
                if self.to_lose:
                    self.to_lose -= 1
                    return
                caller.sendall(chunk)


@pytest.fixture
def relay(service):
    with Relay(service.port) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.01], daemon=True).start()
        yield relay
        relay.shutdown()


@pytest.fixture
def relayed(relay):
    with Client(relay.url) as client:
        yield client


def test_lost_replies_repeat_no_work(relay, relayed, client, tmp_path):
    relay.to_lose = 2
    job = relayed.submit("xor-blobs", name="once", **ENDLESS)
    assert [found.id for found in client.jobs(name="once")] == [job.id]
    relay.to_lose = 1
    assert job.cancel().status == "cancelled"
    relay.to_lose = 1
    job.delete()
    with pytest.raises(NotFound):
        client.job(job.id)
    (tmp_path / "rows.csv").write_text("\n".join(sales_lines(50)))
    relay.to_lose = 1
    assert relayed.upload(tmp_path / "rows.csv", name="sent twice").rows == 50
    assert relay.to_lose == 0


def test_a_rollback_whose_reply_is_lost_goes_back_one_step(relay, relayed, client):
    models = [client.train("xor", seed=seed) for seed in range(3)]
    for model in models:
        client.set_alias("steps", model)
    relay.to_lose = 1
    with pytest.raises(Unreachable, match="stopped answering"):
        relayed.roll_back_alias("steps")
    assert client.model("steps").id == models[1].id


def test_with_no_server_the_error_says_how_to_start_one(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_CONTACT_SECONDS", 0.1)
    with pytest.raises(Unreachable, match="epochal serve"):
        Client(f"127.0.0.1:{free_port()}").jobs()


@pytest.fixture(scope="module")
def guarded():
    limits = {"max_request_rows": 10, "max_upload_bytes": 1_000_000}
    with open_stack(api_key="whole", predict_key="part", **limits) as stack:
        stack.serve(workers=0)
        stack.worker()
        with Client(stack.url, "whole") as client:
            yield stack, client


def test_waiting_and_submitting_ride_out_a_restart(guarded):
    stack, client = guarded
    job = client.submit("xor-blobs", **ENDLESS).pause()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(job.wait, check=False)
        stack.server.kill()
        submitting = threads.submit(client.train, "xor", name="meanwhile")
        stack.serve(workers=0)
        stack.api.post(f"/v1/jobs/{job.id}/cancel")
        assert waiting.result().status == "cancelled"
        model = submitting.result()
    assert [job.id for job in client.jobs(name="meanwhile")] == [model.job_id]


def test_keys_and_limits(guarded, samples, tmp_path):
    stack, client = guarded
    model = client.train(samples / "sales.csv", target="churn", training={"epochs": 2})
    assert len(model.predict(samples / "new.csv").predictions) == 20  # past max_request_rows
    (tmp_path / "large.csv").write_bytes(b"1,2\n" * 10_000_000)
    with pytest.raises(TooLarge, match="max_upload_bytes"):
        client.upload(tmp_path / "large.csv")
    with Client(stack.url, "wrong") as stranger, pytest.raises(Unauthorized, match="API_KEY"):
        stranger.jobs()
    with Client(stack.url, "part") as application:
        row = {column["name"]: column["example"] for column in model.inputs["columns"]}
        assert application.predict(model.id, row) == model.predict(row)
        with pytest.raises(Forbidden):
            application.jobs()
