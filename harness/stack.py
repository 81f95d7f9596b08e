"""`epochal serve` and `epochal worker` as real processes."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from harness.servers import Postgres, Redis, free_port, until

STACKS = ("embedded", "scaled")
ENDED = ("succeeded", "failed", "cancelled")
EPOCHAL = (sys.executable, "-m", "epochal")


class Api(httpx.Client):
    """Plain HTTP, with short forms of the calls that most tests make."""

    def read(self, path, **params):
        return self.get(path, params=params).raise_for_status().json()

    def items(self, path, **params):
        """Every item of a paged list."""
        page = self.read(path, limit=1000, **params)
        items = page["items"]
        while page["next"]:
            page = self.read(path, limit=1000, cursor=page["next"], **params)
            items += page["items"]
        return items

    def submit(self, spec):
        reply = self.post("/v1/jobs", json=spec)
        assert reply.status_code == 202, reply.text
        return reply.json()

    def job(self, job, **params):
        return self.read(f"/v1/jobs/{job['id']}", **params)

    def finish(self, job, seconds=240):
        job = self.job(job, wait=seconds)
        assert job["status"] in ENDED, job
        return job

    def train(self, spec, seconds=240):
        job = self.finish(self.submit(spec), seconds)
        assert job["status"] == "succeeded", job
        return job

    def model(self, job):
        return self.read(f"/v1/models/{job['model_id']}")

    def upload(self, content, **params):
        reply = self.post("/v1/datasets", content=content, params=params)
        assert reply.status_code == 201, reply.text
        return reply.json()

    def predict(self, ref, rows):
        reply = self.post(f"/v1/models/{ref}/predict", json={"inputs": rows})
        assert reply.status_code == 200, reply.text
        return reply.json()


class Command:
    """A running `epochal` command, in a process group of its own."""

    def __init__(self, command, env, log):
        self.log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [*map(str, command)], env=env, stdout=output, stderr=output, process_group=0
            )

    def events(self, name):
        lines = self.log.read_text().splitlines(keepends=True)
        records = [json.loads(line) for line in lines if line[0] == "{" and line.endswith("}\n")]
        return [record for record in records if record["event"] == name]

    def check_alive(self):
        output = self.log.read_text()
        assert self.process.poll() is None, output
        assert "\nTraceback" not in output, output
        return True

    def wait_for_slots(self, count):
        until(lambda: self.check_alive() and len(self.events("slot ready")) >= count, 240, "slots")

    def slots(self):
        """The slots that are ready for jobs."""
        ready = {record["pid"] for record in self.events("slot ready")}
        return [child for child in self.descendants() if child.pid in ready]

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def signal_all(self, signal_number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal_number)

    def kill(self):
        if self.process.returncode is None:
            with suppress(psutil.Error, IndexError, KeyError):  # A killed supervisor leaves it.
                metrics = self.descendants()[0].environ()["PROMETHEUS_MULTIPROC_DIR"]
                shutil.rmtree(metrics, ignore_errors=True)
            self.signal_all(signal.SIGKILL)
            self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)


class Stack:
    """A home, a database and a broker, and the commands that are started on them."""

    def __init__(self, folder, settings):
        self.folder, self.commands = folder, []
        self.postgres = self.redis = self.server = None
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("EPOCHAL_") or name == "EPOCHAL_DATA_DIR"
        }
        self.env["TMPDIR"] = str(folder)  # Killed processes leave their temporary files behind.
        self.configure(**{"home": folder / "home", "url": self.url, **settings})
        key = settings.get("api_key")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.api = Api(base_url=self.url, headers=headers, timeout=900, trust_env=False)

    def configure(self, **settings):
        """Set `EPOCHAL_*` variables for the commands that start from now on."""
        self.env |= {f"EPOCHAL_{name.upper()}": str(value) for name, value in settings.items()}

    def start(self, *arguments, prefix=(), **env):
        log = self.folder / f"{len(self.commands)}.log"
        self.commands.append(Command([*prefix, *EPOCHAL, *arguments], self.env | env, log))
        return self.commands[-1]

    def run(self, *arguments, **options):
        """Run an `epochal` command to its end."""
        command = [*EPOCHAL, *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, **options)

    def serve(self, *arguments, workers=1, prefix=()):
        self.server = self.start(
            "serve", "--port", self.port, "--workers", workers, *arguments, prefix=prefix
        )
        until(lambda: self.server.check_alive() and self.is_ready(), 240, "the API")
        self.server.wait_for_slots(workers)
        return self.server

    def worker(self, workers=1, **options):
        command = self.start("worker", "--workers", workers, **options)
        command.wait_for_slots(workers)
        return command

    def is_ready(self):
        try:
            return self.api.get("/readyz", timeout=5).status_code == 200
        except httpx.TransportError:
            return False

    @contextmanager
    def frozen(self, processes):
        """Stop `processes` for a while, though not in the middle of a write to SQLite.

        A process frozen there keeps the one write lock, and all others can only wait for it.
        """
        with ExitStack() as thaw:
            with ExitStack() as locks:
                for file in Path(self.env["EPOCHAL_HOME"]).glob("*.db"):
                    connection = sqlite3.connect(file, timeout=60, isolation_level=None)
                    locks.enter_context(closing(connection)).execute("BEGIN IMMEDIATE")
                for process in processes:
                    process.suspend()
                    thaw.callback(_resume_if_alive, process)
                until(lambda: all(p.status() == psutil.STATUS_STOPPED for p in processes))
            yield

    def logs(self):
        return "".join(command.log.read_text() for command in self.commands)

    def close(self):
        self.api.close()
        for command in self.commands:
            command.kill()


def _resume_if_alive(process):
    with suppress(psutil.NoSuchProcess):
        process.resume()


@contextmanager
def open_stack(kind="embedded", **settings):
    """An empty installation: SQLite and the embedded broker, or PostgreSQL and Redis."""
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="epochal-", ignore_cleanup_errors=True)
        )
        stack = Stack(Path(folder), settings)
        if kind == "scaled":
            stack.postgres = cleanup.enter_context(Postgres())
            stack.redis = cleanup.enter_context(Redis())
            stack.configure(database_url=stack.postgres.new_database(), broker_url=stack.redis.url)
        cleanup.callback(stack.close)
        yield stack
