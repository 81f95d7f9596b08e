"""Predictions a second from one process, beside MLServer and MLflow with the same weights.

Each server in turn shares the machine's cores with wrk, which holds 8 connections.
Needs wrk, and MNIST and the tables in EPOCHAL_DATA_DIR. Each peer needs an environment of its
own: `mlserver mlserver-sklearn httptools` and `mlflow httptools uvloop`.
"""

import argparse
import json
import os
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import orjson
import psutil

from benchmarks.peer_servers import running_peer
from benchmarks.service import print_table, running_service
from benchmarks.wrk import load
from epochal.data.builtin import load_builtin
from epochal.model.trained import Model
from harness.servers import until

JSON = {"Content-Type": "application/json"}
BATCHES = (1, 256)
FIGURES = ["Requests/s", "p99, ms", "CPU a request, ms"]


def as_rows(pixels):
    return orjson.dumps({"inputs": pixels.tolist()}), JSON


def as_tensor(pixels):
    tensor = {"name": "input", "shape": pixels.shape, "datatype": "FP32"}
    return orjson.dumps({"inputs": [tensor | {"data": pixels.ravel().tolist()}]}), JSON


def as_binary(pixels):
    data = np.float32(pixels).tobytes()
    tensor = {"name": "input", "shape": pixels.shape, "datatype": "FP32"}
    tensor["parameters"] = {"binary_data_size": len(data)}
    head = orjson.dumps({"inputs": [tensor]})
    return head + data, {"Inference-Header-Content-Length": str(len(head))}


def probabilities(reply):
    answer = reply.raise_for_status().json()
    if "outputs" in answer:
        return np.ravel(answer["outputs"][-1]["data"])
    return np.ravel(answer.get("probabilities") or answer["predictions"])


def figures(result):
    return [f"{result.rate:,.0f}", f"{result.p99_ms:.1f}", f"{result.cpu_ms:.3f}"]


def processes_of(command):
    return [psutil.Process(command.process.pid), *command.descendants()]


def digit_loads(url, encode, command, answers, pixels, seconds):
    """A result for each batch size, once the server has shown that it gives the right answers."""
    results = []
    for count in BATCHES:
        body, headers = encode(pixels[:count])
        for _ in range(3):
            reply = httpx.post(url, content=body, headers=headers, trust_env=False, timeout=60)
        np.testing.assert_allclose(probabilities(reply), answers[:count].ravel(), atol=1e-4)
        results.append(load(url, body, headers, processes_of(command), seconds))
    return results


def compare(stack, model, pixels, peers, seconds):
    routes = {
        "Epochal, /v1 JSON": ("/v1/models/digits/predict", as_rows),
        "Epochal, /v2 JSON": ("/v2/models/digits/infer", as_tensor),
        "Epochal, /v2 binary": ("/v2/models/digits/infer", as_binary),
    }
    calibrated = model.predict(pixels[: max(BATCHES)]).probabilities
    raw = model.blend.predict(model.encoding.encode(pixels[: max(BATCHES)]))  # as the peers give
    results = {
        name: digit_loads(stack.url + path, encode, stack.server, calibrated, pixels, seconds)
        for name, (path, encode) in routes.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, program in peers.items():
            encode = as_tensor if name == "MLServer" else as_rows
            with running_peer(name, program, model.blend.networks[0], Path(folder)) as peer:
                results[name] = digit_loads(peer[0], encode, peer[1], raw, pixels, seconds)
    rows = []
    for index, count in enumerate(BATCHES):
        best = max((results[name][index].rate for name in peers), default=None)
        for name, loads in results.items():
            ratio = f"{loads[index].rate / best:.1f}" if best else "no peer found"
            rows.append([count, name, *figures(loads[index]), ratio])
    print_table(["Rows", "784-256-10", *FIGURES, "Times the faster peer"], rows)


def tables(stack, data_dir, seconds):
    content = (data_dir / "tables" / "adult.data").read_bytes()
    dataset = stack.api.upload(content)
    names = [column["name"] for column in dataset["columns"]]
    spec = {"dataset": dataset["id"], "target": names[-1]}
    default, single = (
        f"{stack.url}/v1/models/{stack.api.train(each)['model_id']}/predict"
        for each in (spec, spec | {"model": {"hidden": [128, 128], "ensemble": 1}})
    )
    rows = []
    for count in BATCHES:
        lines = content.decode().splitlines()[:count]
        cells = [[int(c) if c.isdigit() else c for c in line.split(", ")] for line in lines]
        objects = [dict(zip(names[:-1], row, strict=False)) for row in cells]
        as_json = json.dumps({"inputs": objects}), JSON
        requests = {
            "JSON objects": (default, *as_json),
            "CSV": (default, "\n".join([",".join(names), *lines]), {"Content-Type": "text/csv"}),
            "JSON objects, to one network of 128-128": (single, *as_json),
        }
        for name, (url, body, headers) in requests.items():
            stack.api.post(url, content=body, headers=headers).raise_for_status()
            processes = processes_of(stack.server)
            result = load(url, body.encode(), headers, processes, seconds)
            rows.append([count, name, *figures(result)])
    print_table(["Rows", "Default model of adult", *FIGURES], rows)


def beside_large_requests(stack, pixels):
    """How long single rows wait while the same process works on one large request."""
    path, rows = "/v1/models/digits/predict", []
    small = as_rows(pixels[:1])[0]
    for count in (1_000, 10_000, 60_000):
        large, waits = as_rows(pixels[:count])[0], []
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(stack.api.post, path, content=large)
            while not reply.done():
                started = time.perf_counter()
                stack.api.post(path, content=small).raise_for_status()
                waits.append(time.perf_counter() - started)
        seconds = reply.result().raise_for_status().elapsed.total_seconds()
        sizes = f"{count:,}", f"{len(large) / 1e6:.0f}"
        rows.append([*sizes, f"{1000 * seconds:.0f}", f"{1000 * max(waits):.0f}"])
    print_table(["Rows in one request", "MB", "Its time, ms", "Slowest row beside it, ms"], rows)


def while_training(stack, pixels, seconds):
    """With a slot for each core."""
    api, slots, rows = stack.api, len(os.sched_getaffinity(0)), []
    if slots > 1:
        stack.worker(slots - 1)
    url, (body, headers) = f"{stack.url}/v1/models/digits/predict", as_rows(pixels[:1])
    for busy in (0, slots):
        jobs = [api.submit({"dataset": "mnist", "training": {"epochs": 999}}) for _ in range(busy)]
        for job in jobs:
            until(lambda job=job: api.job(job)["progress"]["fraction"])
        rows.append([busy, *figures(load(url, body, headers, [], seconds))[:2]])
    print_table(["Slots training", *FIGURES[:2]], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlserver", default="mlserver", help="the peer's command")
    parser.add_argument("--mlflow", default="mlflow", help="the peer's command")
    parser.add_argument("--seconds", type=int, default=4, help="of load for each figure")
    options = parser.parse_args()
    commands = {"MLServer": options.mlserver, "MLflow": options.mlflow}
    found = {name: shutil.which(command) for name, command in commands.items()}
    peers = {name: Path(program).absolute() for name, program in found.items() if program}
    for name in found.keys() - peers.keys():
        print(f"{name} is left out: {commands[name]} was not found.\n")

    data_dir = Path(os.environ["EPOCHAL_DATA_DIR"])
    pixels = load_builtin("mnist", data_dir, data_dir).inputs.reshape(-1, 784)
    with running_service() as stack:
        network = {"hidden": [256], "activation": "relu", "ensemble": 1}
        stack.api.train({"dataset": "mnist", "model": network, "alias": "digits"})
        model = Model.from_bytes(stack.api.get("/v1/models/digits/export").content)
        compare(stack, model, pixels, peers, options.seconds)
        tables(stack, data_dir, options.seconds)
        beside_large_requests(stack, pixels)
        while_training(stack, pixels, options.seconds)


if __name__ == "__main__":
    main()
