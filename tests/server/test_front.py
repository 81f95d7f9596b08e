"""Clients that stall, wait, or send and ask for much."""

import gzip
import json
import socket
from contextlib import ExitStack

import httpx
import numpy as np
import pytest

from epochal.server.api.express import LONGEST_QUERY
from harness.servers import until
from harness.stack import open_stack

KEY = "Authorization: Bearer secret"
XOR = b'{"inputs": [[0, 1]]}'
ENDLESS = {"dataset": "xor-blobs", "training": {"epochs": 10**6, "early_stopping": None}}


@pytest.fixture(scope="module")
def stack():
    limits = {"max_body_bytes": 20_000_000, "max_spooled_bytes": 30_000_000}
    with open_stack(api_key="secret", client_timeout_seconds=2, **limits) as stack:
        stack.serve()
        stack.api.train({"dataset": "xor", "alias": "xor"})
        rows = "".join(f"{row % 7},c{row % 50}\n" for row in range(500))
        dataset = stack.api.upload(f"x,y\n{rows}")["id"]
        plain = {"model": {"hidden": [8]}, "training": {"epochs": 1}}
        stack.api.train({"dataset": dataset, "target": "y", "alias": "wide", **plain})
        yield stack


def connect(stack, *lines, body=b"", end="\r\n\r\n"):
    client = socket.create_connection(("127.0.0.1", stack.port), timeout=60)
    head = "\r\n".join([f"{lines[0]} HTTP/1.1", "Host: x", *lines[1:]]) + end
    client.sendall(head.encode() + body)
    return client


def all_from(client):
    with client, client.makefile("rb") as file:
        return file.read()


def api_process(stack):
    web = "epochal.server.processes.web"
    return next(each for each in stack.server.descendants() if web in each.cmdline())


def test_stalled_and_waiting_clients_hold_no_thread(stack):
    job = stack.api.submit(ENDLESS)
    stack.api.post(f"/v1/jobs/{job['id']}/pause").raise_for_status()
    heads = [
        ("POST /v1/session", "Content-Length: 99"),
        ("POST /v1/models/xor/predict", KEY, "Content-Length: 99"),
        ("POST /v1/datasets", KEY, "Content-Length: 99"),
        (f"GET /v1/jobs/{job['id']}/events", KEY, "Connection: close"),
        (f"GET /v1/jobs/{job['id']}?wait=60", KEY, "Connection: close"),
    ]
    with ExitStack() as clients:
        last = [clients.enter_context(connect(stack, *head)) for head in heads * 130][-5:]
        assert stack.api.predict("xor", [[0, 1]])["predictions"] == [1]
        stack.api.job(job)
        assert api_process(stack).num_threads() < 80
        stack.api.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()
        assert all(client.recv(99).startswith(b"HTTP/1.1 408") for client in last[:3])
        assert all(b'"status":"cancelled"' in all_from(client) for client in last[3:])


def test_a_stalled_head_and_a_stalled_download_are_dropped(stack):
    head = connect(stack, "GET /healthz", end="\r\n")
    body = json.dumps({"inputs": [[1]] * 30_000}).encode()
    lines = "POST /v1/models/wide/predict", KEY, f"Content-Length: {len(body)}"
    with connect(stack, *lines, body=body) as download:
        assert download.recv(12) == b"HTTP/1.1 200"
        # Its reply fills more than half of the spool.
        refusal = stack.api.post("/v1/models/wide/predict", content=body)
        assert (refusal.status_code, "max_spooled_bytes" in refusal.text) == (429, True)
        until(lambda: stack.api.post("/v1/models/wide/predict", content=body).is_success)
    assert all_from(head) == b""


def test_an_event_stream_ends_with_its_session(stack):
    job = stack.api.submit(ENDLESS)
    stack.api.post(f"/v1/jobs/{job['id']}/pause").raise_for_status()
    with httpx.Client(base_url=stack.url, trust_env=False, timeout=60) as browser:
        browser.post("/v1/session", json={"key": "secret"}).raise_for_status()
        with browser.stream("GET", f"/v1/jobs/{job['id']}/events") as stream:
            lines = stream.iter_lines()
            assert any('"status":"paused"' in line for line in lines)
            browser.delete("/v1/session").raise_for_status()
            stack.api.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()
            assert not any("cancelled" in line for line in lines)


def test_a_body_is_asked_for_only_after_the_key_is_checked(stack):
    lines = "POST /v1/datasets", "Expect: 100-continue", "Content-Length: 20"
    with connect(stack, *lines) as client:
        assert client.recv(12) == b"HTTP/1.1 401"
    with connect(stack, *lines, KEY) as client:
        assert client.recv(99) == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.sendall(b"a,b\n" + b"1,2\n" * 4)
        assert client.recv(12) == b"HTTP/1.1 201"


@pytest.mark.parametrize("query", ["", "?" + "&" * (LONGEST_QUERY + 1)], ids=["express", "flask"])
def test_bodies_as_other_clients_send_them(stack, query):
    lines = f"POST /v1/models/xor/predict{query}", KEY
    # Java's client offers HTTP/2 in this way.
    offer = "Connection: Upgrade, HTTP2-Settings, close", "Upgrade: h2c", "HTTP2-Settings: AAEAAEAA"
    chunked = "Connection: close", "Transfer-Encoding: chunked"
    for client in (
        connect(stack, *lines, *offer, f"Content-Length: {len(XOR)}", body=XOR),
        connect(stack, *lines, *chunked, body=b"1\r\n{\r\n13\r\n%b\r\n0\r\n\r\n" % XOR[1:]),
    ):
        assert b'"predictions":[1]' in all_from(client)
    assert b" 400 " in all_from(connect(stack, *lines, *chunked, body=b"1\r\n{\r\nnonsense\r\n"))


def test_a_faulty_chunk_that_comes_after_the_head_is_refused_as_such(stack):
    head = "POST /v1/datasets", KEY, "Expect: 100-continue", "Transfer-Encoding: chunked"
    with connect(stack, *head) as client:
        assert client.recv(99) == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.sendall(b"1\r\n{\r\nnonsense\r\n")
        assert client.recv(12) == b"HTTP/1.1 400"


def test_a_faulty_head_is_neither_logged_nor_sent_back(stack):
    reply = all_from(connect(stack, "GET /v1/jobs", f"{KEY}\0"))
    assert b"not valid HTTP" in reply
    assert "secret" not in reply.decode() + stack.logs()


def test_requests_that_come_together_each_get_their_own_answer(stack):
    asked = [[[row % 7] for row in range(first, first + 1 + first % 3)] for first in range(30)]
    alone = [stack.api.predict("wide", rows) for rows in asked]
    head = "POST /v1/models/wide/predict", KEY, "Connection: close"
    bodies = [json.dumps({"inputs": rows}).encode() for rows in asked]
    clients = [connect(stack, *head, f"Content-Length: {len(body)}") for body in bodies]
    with stack.frozen([api_process(stack)]):
        for client, body in zip(clients, bodies, strict=True):
            client.sendall(body)
    assert [json.loads(all_from(each).partition(b"\r\n\r\n")[2]) for each in clients] == alone


def test_a_reply_in_parts_is_that_of_its_rows_alone(stack):
    api, rows = stack.api, [[row % 7] for row in range(21_000)]
    few, many = api.predict("wide", rows[:7]), api.predict("wide", rows)
    for field in ("predictions", "probabilities"):
        few[field] *= 3000
    assert many == few

    def as_csv(rows):
        headers = {"Accept": "text/csv"}
        return api.post("/v1/models/wide/predict", json={"inputs": rows}, headers=headers).text

    header, *lines = as_csv(rows[:7]).splitlines()
    assert as_csv(rows).splitlines() == [header, *lines * 3000]

    tensor = {"name": "x", "datatype": "FP64", "shape": [len(rows)], "data": rows}
    outputs = [{"name": "label"}, {"name": "probabilities", "parameters": {"binary_data": True}}]
    reply = api.post("/v2/models/wide/infer", json={"inputs": [tensor], "outputs": outputs})
    length = int(reply.headers["Inference-Header-Content-Length"])
    assert json.loads(reply.content[:length])["outputs"][0]["data"] == few["predictions"]
    assert reply.content[length:] == np.float32(few["probabilities"]).tobytes()


def test_what_a_body_unpacks_to_is_what_counts(stack):
    def post(body, **headers):
        return stack.api.post("/v1/models/wide/predict", content=body, headers=headers)

    packed = {"Content-Encoding": "gzip"}
    assert post(gzip.compress(b'{"inputs": [[1]]}' + b" " * 19_000_000), **packed).is_success
    for refusal in (
        post(gzip.compress(b" " * 21_000_000), **packed),
        post(gzip.compress(b"x\n" + b" " * 21_000_000), **{"Content-Type": "text/csv"}),
        post(b'{"inputs": [[%b[]]]}' % (b"[]," * 500_000)),
    ):
        assert (refusal.status_code, "20,000,000" in refusal.text) == (413, True)
