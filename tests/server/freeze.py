"""Saves a small database as this release writes it, for later releases to open."""

import gzip
import json
from importlib.metadata import version
from pathlib import Path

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
        stack.run("backup", stack.folder / "copy.db", check=True)
        FOLDER.mkdir(exist_ok=True)
        (FOLDER / f"{name}.db.gz").write_bytes(
            gzip.compress((stack.folder / "copy.db").read_bytes())
        )
        (FOLDER / f"{name}.json").write_text(json.dumps(facts, indent=2) + "\n")


if __name__ == "__main__":
    freeze(version("epochal"))
