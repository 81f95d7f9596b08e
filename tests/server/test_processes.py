"""Starting, stopping and restarting the service."""

import resource
import shutil
import signal
import sqlite3
import time
from contextlib import closing

import psutil
import pytest

from harness.servers import until
from harness.stack import open_stack

XOR_ROWS = [[0, 0], [0, 1], [1, 0], [1, 1]]
ENDLESS = {"dataset": "xor-blobs", "training": {"epochs": 10**6, "early_stopping": None}}


def wait_until_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(lambda: all(map(is_gone, processes)), 20)


def test_ctrl_c_leaves_no_process_and_a_backup_restores(tmp_path):
    with open_stack() as stack:
        server = stack.serve()
        model_id = stack.api.train({"dataset": "xor"})["model_id"]
        answer = stack.api.predict(model_id, XOR_ROWS)
        job = stack.api.submit(ENDLESS)
        until(lambda: stack.api.job(job)["progress"]["epoch"])
        assert stack.run("backup", tmp_path / "copy.db").returncode == 0
        assert "exists" in stack.run("backup", tmp_path / "copy.db").stderr
        assert "already in use" in stack.run("serve", "--port", stack.port).stderr
        assert stack.run("worker", "--check").returncode == 0

        processes = server.descendants()
        server.signal_all(signal.SIGINT)
        assert server.process.wait(30) == 0
        wait_until_gone(processes)
        assert "Traceback" not in stack.logs()
        assert stack.run("worker", "--check").returncode == 1

        shutil.move(tmp_path / "copy.db", tmp_path / "epochal.db")
        stack.configure(home=tmp_path)
        stack.serve(workers=0)
        assert stack.api.predict(model_id, XOR_ROWS) == answer


def test_dead_children_are_restarted_and_none_outlives_the_supervisor():
    # No checkpoint comes before a kill, so the job never makes progress.
    with open_stack(checkpoint_seconds=10_000) as stack:
        server = stack.serve()
        job = stack.api.submit(ENDLESS)
        for attempt in (1, 2, 3):
            until(lambda attempt=attempt: stack.api.job(job)["attempts"] == attempt)
            server.slots()[0].kill()
        job = stack.api.finish(job)
        assert job["status"] == "failed"
        assert "died 3 times" in job["error"]
        assert "SIGKILL" in job["error"]

        (web,) = (p for p in server.descendants() if "epochal.server.processes.web" in p.cmdline())
        web.kill()
        wait_until_gone([web])
        until(stack.is_ready)
        stack.api.train({"dataset": "xor"})

        processes = server.descendants()
        server.process.kill()
        wait_until_gone(processes)


def test_frozen_processes_are_replaced_but_not_those_of_a_sleeping_machine():
    with open_stack(lease_seconds=3) as stack:
        api, server = stack.api, stack.serve()
        job = api.submit(ENDLESS)
        until(lambda: api.job(job)["progress"]["epoch"])
        with stack.frozen([psutil.Process(server.process.pid), *server.descendants()]):
            time.sleep(3.5)
        epoch = api.job(job)["progress"]["epoch"]
        until(lambda: api.job(job)["progress"]["epoch"] > epoch)
        api.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()
        assert server.events("killing a frozen process") == server.events("job interrupted") == []

        (slot,) = server.slots()
        with stack.frozen([slot]):
            until(lambda: [worker["slots"] for worker in api.items("/v1/workers")] == [0])
            assert "epochal_slots 0.0" in api.get("/metrics").text
            wait_until_gone([slot])
        until(lambda: "epochal_slots 1.0" in api.get("/metrics").text)

        (listener,) = (
            process
            for process in server.descendants()
            if any(c.raddr and c.laddr.port == stack.port for c in process.net_connections())
        )
        with stack.frozen([listener]):
            wait_until_gone([listener])
        until(stack.is_ready)
        api.train({"dataset": "xor"})
        killed = [event["pid"] for event in server.events("killing a frozen process")]
        assert killed == [slot.pid, listener.pid]


def test_a_full_disk_loses_nothing():
    with open_stack(checkpoint_seconds=0.05) as stack:
        api, server = stack.api, stack.serve()
        spec = {"dataset": "xor-blobs", "training": {"epochs": 1500, "early_stopping": None}}
        undisturbed = api.model(api.train(spec))
        job = api.submit(spec)
        until(lambda: api.job(job)["progress"]["epoch"])

        # Past this limit writes fail as on a full disk. The log stays below it.
        processes = [psutil.Process(server.process.pid), *server.descendants()]
        unlimited = resource.RLIM_INFINITY
        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, (100_000, unlimited))
        assert until(lambda: api.post("/v1/jobs", json={"dataset": "xor"}).status_code == 503)
        until(lambda: server.events("database unavailable"))
        assert api.read(f"/v1/models/{undisturbed['id']}") == undisturbed

        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
        assert api.model(api.finish(job))["weights_sha256"] == undisturbed["weights_sha256"]


def test_a_newer_database_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "epochal.db")) as connection:
        connection.execute("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    with open_stack(home=tmp_path) as stack:
        result = stack.run("worker", timeout=60)
    assert result.returncode == 1
    assert "newer Epochal" in result.stderr


@pytest.mark.parametrize(
    ("settings", "arguments", "named"),
    [
        ({}, ["--host", "0.0.0.0"], "EPOCHAL_API_KEY"),
        ({"lease_seconds": "soon"}, [], "EPOCHAL_LEASE_SECONDS"),
        ({"predict_key": "hunter2"}, [], "EPOCHAL_API_KEY"),
        ({"database_url": "postgresql:/hunter2"}, [], "EPOCHAL_DATABASE_URL"),
        ({"broker_url": "hunter2"}, [], "EPOCHAL_BROKER_URL"),
        ({"webhook_url": "http://127.0.0.1/hunter2"}, [], "EPOCHAL_WEBHOOK_SECRET"),
    ],
)
def test_bad_settings_are_named_and_not_echoed(settings, arguments, named):
    with open_stack(**settings) as stack:
        result = stack.run("serve", "--port", stack.port, *arguments, timeout=60)
    assert result.returncode == 1
    assert named in result.stderr
    assert "hunter2" not in result.stderr


def test_a_resume_on_another_platform_is_pointed_out(service):
    api = service.api
    job = api.submit(ENDLESS)
    until(lambda: api.job(job)["progress"]["epoch"])
    api.post(f"/v1/jobs/{job['id']}/pause").raise_for_status()
    with closing(sqlite3.connect(service.folder / "home" / "epochal.db", 60)) as sql, sql:
        sql.execute("UPDATE checkpoints SET platform = 'other' WHERE job_id = ?", [job["id"]])
    api.post(f"/v1/jobs/{job['id']}/resume").raise_for_status()
    (warning,) = until(lambda: api.job(job)["warnings"])
    api.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()
    assert "checkpoint made on other" in warning
