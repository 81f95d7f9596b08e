"""The service under load and at rest: start-up, latency, throughput, lists and waiters."""

import argparse
import http.client
import json
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import datetime

import psutil
from sqlalchemy import select

from benchmarks.service import print_table
from epochal.server.store.database import Database
from epochal.server.store.schema import jobs, work
from epochal.settings import Settings
from harness.servers import until
from harness.stack import STACKS, open_stack

XOR = {"dataset": "xor"}
ENDLESS = {"dataset": "mnist", "training": {"epochs": 10_000, "early_stopping": None}}


def call(connection, method, path, body=None):
    """http.client, because a heavier client would take a core from the service."""
    connection.request(method, path, body and json.dumps(body))
    reply = connection.getresponse()
    content = reply.read()
    assert reply.status < 300, content
    return content


def connect(stack):
    return closing(http.client.HTTPConnection("127.0.0.1", stack.port))


def milliseconds(stack, method, path, body=None, times=200, pause=0):
    samples = []
    with connect(stack) as connection:
        for _ in range(times):
            started = time.perf_counter()
            call(connection, method, path, body)
            samples.append((time.perf_counter() - started) * 1000)
            time.sleep(pause)
    return samples


def between(job, first, last):
    return (datetime.fromisoformat(job[last]) - datetime.fromisoformat(job[first])).total_seconds()


def median_and_worst(samples, unit="ms", digits=1):
    return f"{statistics.median(samples):.{digits}f} {unit} (worst {max(samples):.{digits}f})"


def at_rest(stack):
    processes = [psutil.Process(stack.server.process.pid), *stack.server.descendants()]
    time.sleep(3)
    for process in processes:
        process.cpu_percent()
    time.sleep(10)
    yield (
        "Idle, all processes, share of one core",
        f"{sum(p.cpu_percent() for p in processes):.1f}%",
    )
    starts = []
    for turn in range(30):
        time.sleep(0.1 + turn % 7 / 100)
        starts.append(between(stack.api.train(XOR), "created_at", "started_at") * 1000)
    yield "From submit to start, when idle", median_and_worst(starts)


def throughput(stack):
    def client(count):
        with connect(stack) as connection:
            ids = [
                json.loads(call(connection, "POST", "/v1/jobs", XOR))["id"] for _ in range(count)
            ]
            return [json.loads(call(connection, "GET", f"/v1/jobs/{i}?wait=600")) for i in ids]

    started = time.perf_counter()
    with ThreadPoolExecutor(32) as pool:
        shares = [len(range(number, 1000, 32)) for number in range(32)]
        ended = [job for some in pool.map(client, shares) for job in some]
    seconds = time.perf_counter() - started
    succeeded = sum(job["status"] == "succeeded" for job in ended)
    yield "1,000 XOR jobs from 32 clients", f"{succeeded} succeeded, {1000 / seconds:.0f} jobs/s"


def waiting_clients(stack):
    api, model_id = stack.api, stack.api.train(XOR)["model_id"]
    running = [api.submit(ENDLESS) for _ in range(2)]
    until(lambda: all(api.job(job)["progress"]["epoch"] for job in running))
    with ExitStack() as sockets:
        for number in range(200):
            route = "/events" if number % 4 < 2 else "?wait=60"
            request = f"GET /v1/jobs/{running[number % 2]['id']}{route} HTTP/1.1\r\n"
            client = sockets.enter_context(socket.create_connection(("127.0.0.1", stack.port)))
            client.sendall(f"{request}Host: localhost\r\n\r\n".encode())
        time.sleep(1)
        path, rows = f"/v1/models/{model_id}/predict", {"inputs": [[0, 1]]}
        samples = milliseconds(stack, "POST", path, rows, times=500, pause=0.01)
    yield "A prediction, with 200 clients waiting and both slots busy", median_and_worst(samples)
    stops = [milliseconds(stack, "POST", f"/v1/jobs/{j['id']}/cancel", times=1)[0] for j in running]
    yield "Cancelling a running MNIST job", median_and_worst(stops, digits=0)


def many_stored_jobs(stack):
    job = stack.api.train(XOR)
    url = stack.env.get("EPOCHAL_DATABASE_URL")
    database = Database(Settings(home=stack.env["EPOCHAL_HOME"], database_url=url))
    with database.write() as connection:
        for table in (work, jobs):
            row = connection.execute(select(table).where(table.c.id == job["id"])).mappings().one()
            copy = {name: value for name, value in row.items() if name != "seq"}
            connection.execute(table.insert(), [copy | {"id": f"copy_{n}"} for n in range(100_000)])
    database.engine.dispose()
    for what, path in [
        ("a poll", f"/v1/jobs/{job['id']}"),
        ("a page of 100", "/v1/jobs"),
        ("a filtered page, deep in the list", "/v1/jobs?status=succeeded&cursor=50000"),
    ]:
        yield f"With 100,000 jobs: {what}", median_and_worst(milliseconds(stack, "GET", path))


def main_job(stack):
    """On one core, which the API shares with the slot."""
    stack.serve(workers=1, prefix=("taskset", "-c", "0"))
    api = stack.api
    ended = [api.train({"dataset": "mnist", "seed": seed}) for seed in range(6)]
    first, *warm = (between(job, "created_at", "finished_at") for job in ended)
    yield "Default MNIST job on one core: the first, which reads the files", f"{first:.2f} s"
    yield "Default MNIST job on one core: the next five", median_and_worst(warm, "s", 2)
    worst = min(api.model(job)["metrics"]["test"]["accuracy"] for job in ended)
    yield "Its test accuracy, worst of those six seeds", f"{worst:.2%}"
    for name in ("safetensors", "onnx"):
        path = f"/v1/models/{ended[0]['model_id']}/export?format={name}"
        samples = milliseconds(stack, "GET", path, times=20)
        yield f"Exporting its model as {name}", median_and_worst(samples)


def measure(kind):
    with open_stack(kind) as stack:
        yield from main_job(stack)
        stack.server.stop()
        started = time.perf_counter()
        stack.serve(workers=2)
        yield "Start-up, until both slots are ready", f"{time.perf_counter() - started:.1f} s"
        for part in (at_rest, throughput, waiting_clients, many_stored_jobs):
            yield from part(stack)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stack", choices=STACKS, action="append")
    results = {kind: dict(measure(kind)) for kind in parser.parse_args().stack or STACKS}
    names = next(iter(results.values()))
    print_table(["", *results], [[n, *(figures[n] for figures in results.values())] for n in names])


if __name__ == "__main__":
    main()
