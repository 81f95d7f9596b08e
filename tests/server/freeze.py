"""Saves small databases as this release writes them, for later releases to open."""

import gzip
import io
import json
from importlib.metadata import version
from pathlib import Path

import numpy as np

from harness.servers import until
from harness.stack import open_stack

FOLDER = Path(__file__).with_name("frozen")
TABLE = "day,size,colour,sold\n" + "".join(
    f"2024-{1 + n % 12:02}-{1 + n % 28:02},{n % 23},{'red' if n % 3 else ''},{n % 23 > 11}\n"
    for n in range(200)
)
ROWS = [{"day": "2024-03-05", "size": size, "colour": "red"} for size in (2, 11, None)]
SMALL = {"dataset": "shop", "target": "sold", "model": {"hidden": [8], "ensemble": 2}}
# Few epochs, so few stored rows, but each is long enough to be paused in.
SLOW = {
    "dataset": "xor-blobs",
    "model": {"hidden": [8] * 30},
    "training": {"epochs": 20, "batch_size": 1, "averaging": 0.1, "early_stopping": None},
}
CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.float32)
LONG_ROWS = 600_000
STROKE = [
    [255 * (column in (13, 14) and 4 < row < 23) for column in range(28)] for row in range(28)
]
ONCE = {
    "json": {"dataset": "corners", "alias": "next", "tags": ["later"], "name": "Queued"},
    "headers": {"Idempotency-Key": "once"},
}


def corners(rows):
    inputs, file = np.resize(CORNERS, (rows, 2)), io.BytesIO()
    np.savez_compressed(file, x=inputs, y=(inputs.sum(axis=1) == 1).astype(int))
    return file.getvalue()


def freeze(name):
    with open_stack(checkpoint_seconds=0.01) as stack:
        stack.serve()
        api = stack.api
        api.upload(TABLE, name="shop")
        trained = api.train(SMALL | {"alias": "shop"})
        sweep = api.post("/v1/sweeps", json={"base": SMALL, "trials": 2}).json()
        sweep = api.read(f"/v1/sweeps/{sweep['id']}", wait=60)
        paused = api.submit(SLOW)
        until(lambda: api.job(paused)["progress"]["epoch"])
        api.post(f"/v1/jobs/{paused['id']}/pause").raise_for_status()
        facts = {
            "trained": trained["id"],
            "paused": paused["id"],
            "sweep": sweep["id"],
            "best_model_id": sweep["best_model_id"],
            "probabilities": api.predict("shop", ROWS)["probabilities"],
        }
        stack.server.stop()
        save(stack, name, facts)


def freeze_unfinished(name):
    """What a power cut leaves: work that is running, and more that waits. Needs MNIST."""
    with open_stack(checkpoint_seconds=0.01, lease_seconds=3) as stack:
        stack.serve(workers=2)
        api = stack.api

        def score(dataset):
            body = {"model": "corners", "dataset": dataset}
            return api.post("/v1/scorings", json=body).raise_for_status().headers["Location"]

        tiny = {"model": {"hidden": [2]}, "training": {"epochs": 1}}
        api.train({"dataset": "mnist", "alias": "digits", "tags": ["tiny"], **tiny})
        api.upload(corners(200), name="corners")
        api.upload(corners(LONG_ROWS), name="long")
        api.train(
            {"dataset": "corners", "alias": "corners", "model": {"hidden": [8], "ensemble": 1}}
        )
        scored = score("corners")
        api.read(scored, wait=60)
        facts = {
            "probabilities": api.predict("digits", [STROKE])["probabilities"],
            "scored": scored,
            "result": api.get(f"{scored}/result").raise_for_status().text,
        }
        running = api.submit(SLOW)
        until(lambda: api.job(running)["progress"]["epoch"])
        facts |= {"running": running["id"], "half_scored": score("long")}
        facts |= {"queued": api.post("/v1/jobs", **ONCE).json()["id"], "unscored": score("corners")}
        until(lambda: api.read(facts["half_scored"])["progress"]["rows"])
        stack.server.kill()
        save(stack, name, facts)


def save(stack, name, facts):
    stack.run("backup", stack.folder / "copy.db", check=True)
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{name}.db.gz").write_bytes(gzip.compress((stack.folder / "copy.db").read_bytes()))
    (FOLDER / f"{name}.json").write_text(json.dumps(facts, indent=2) + "\n")


if __name__ == "__main__":
    freeze(version("epochal"))
    freeze_unfinished(f"{version('epochal')}-unfinished")
