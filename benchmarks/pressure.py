"""One API process under clients that stall, wait, or ask for as much as the limits allow."""

import gzip
import io
import json
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.service import megabytes, print_table, running_service

CLIENTS = 2000
ROWS = 100_000
GZIP = {"Content-Encoding": "gzip"}
CSV = {"Content-Type": "text/csv"}


def train_models(api):
    random = np.random.default_rng(0)

    def train(alias, content, hidden, **fields):
        network = {"model": {"hidden": hidden}, "training": {"epochs": 1}}
        api.train({"dataset": api.upload(content)["id"], "alias": alias, **network, **fields})

    def arrays(x, classes):
        np.savez(file := io.BytesIO(), x=x, y=np.arange(len(x)) % classes)
        return file.getvalue()

    api.train({"dataset": "xor", "alias": "xor"})
    train("classes", arrays(random.normal(size=(10_000, 2)), 1000), [8], task="classification")
    train("wide", arrays(random.normal(size=(100, 600)), 2), [8])
    train("pictures", arrays(random.integers(0, 255, (100, 28, 28), np.uint8), 2), [8])
    train("slow", arrays(random.normal(size=(100, 2)), 2), [3000, 3000])
    lines = [",".join(f"c{place}" for place in range(81))]
    lines += [",".join(f"{x:.2f}" for x in row) for row in random.normal(size=(200, 81))]
    train("table", "\n".join(lines), [8], target="c80")


def repeated(row, count=ROWS):
    return b'{"inputs":[%b]}' % b",".join([json.dumps(row, separators=(",", ":")).encode()] * count)


def posting(stack, alias, body, headers=None, times=1):
    def post(_):
        path = f"/v1/models/{alias}/predict"
        with stack.api.stream("POST", path, content=body, headers=headers) as reply:
            assert reply.is_success, reply.read()
            for _ in reply.iter_raw():
                pass

    with ThreadPoolExecutor(times) as pool:
        list(pool.map(post, range(times)))


def holding(stack, heads):
    """Open connections that send a head, and then neither send nor read."""
    with ExitStack() as clients:
        for number in range(CLIENTS):
            line, *fields = heads[number % len(heads)]
            client = clients.enter_context(socket.create_connection(("127.0.0.1", stack.port)))
            client.sendall("\r\n".join([f"{line} HTTP/1.1", "Host: localhost", *fields]).encode())
        time.sleep(15)


def loads(stack):
    job = stack.api.submit({"dataset": "xor", "training": {"epochs": 10**6}})["id"]
    stack.api.post(f"/v1/jobs/{job}/pause").raise_for_status()
    unsent, end = ("Content-Length: 99", "", "{"), ("", "")
    stalled = [("POST /v1/datasets", *unsent), ("POST /v1/models/xor/predict", *unsent), ("GET /",)]
    waiting = [(f"GET /v1/jobs/{job}{rest}", *end) for rest in ("/events", "?wait=60")]
    exports = [(f"GET /v1/models/slow/export?format={f}", *end) for f in ("onnx", "safetensors")]
    names = [f"c{place}" for place in range(80)]
    Image.new("RGBA", (8000, 8000)).save(picture := io.BytesIO(), "PNG")
    hold, post = partial(partial, holding, stack), partial(partial, posting, stack)
    return {
        f"{CLIENTS:,} stalled requests": hold(stalled),
        f"{CLIENTS:,} waiting clients": hold(waiting),
        f"{CLIENTS:,} stalled downloads of a 36 MB model": hold(exports),
        "8 times 2,000 rows of that model": post("slow", repeated([1, 2], 2000), times=8),
        "24 gzip bodies, 120 MB each unpacked": post(
            "wide", gzip.compress(repeated([0] * 600)), GZIP, 24
        ),
        "100,000 rows of 1,000 classes": post("classes", repeated([1, 2])),
        "3 times 100,000 JSON objects of 80 columns": post(
            "table", repeated(dict.fromkeys(names, 0.25), ROWS - 1), times=3
        ),
        "3 times 100,000 CSV rows of 80 columns, 120 MB": post(
            "table", ",".join(names) + ("\n" + ",".join(["0.123456789012"] * 80)) * ROWS, CSV, 3
        ),
        "8 pictures of 64 megapixels": post(
            "pictures", picture.getvalue(), {"Content-Type": "image/png"}, 8
        ),
    }


def measure(stack, process, works):
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # Resets its peak.
    started, waits = time.perf_counter(), []
    with ThreadPoolExecutor(len(works)) as pool:
        running = [pool.submit(work) for work in works]
        while not all(each.done() for each in running):
            before = time.perf_counter()
            stack.api.predict("xor", [[0, 1]])
            waits.append(1000 * (time.perf_counter() - before))
            time.sleep(0.01)
    for each in running:
        each.result()
    seconds = time.perf_counter() - started
    return (
        f"{seconds:.0f}",
        f"{np.median(waits):.1f}",
        f"{max(waits):.0f}",
        megabytes(process, "VmHWM"),
    )


def main():
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with running_service() as stack:
        train_models(stack.api)
        web = "epochal.server.processes.web"
        process = next(each for each in stack.server.descendants() if web in each.cmdline())
        each = loads(stack)
        mixes = {name: [work] for name, work in each.items()} | {"All at once": [*each.values()]}
        rows = ([name, *measure(stack, process, works)] for name, works in mixes.items())
        print_table(["Load", "Seconds", "XOR row, median ms", "Worst, ms", "Peak, MB"], rows)


if __name__ == "__main__":
    main()
