"""The command as a process: in a terminal, interrupted, and as the demo."""

import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from rich.cells import cell_len

from harness.servers import until
from harness.stack import EPOCHAL, open_stack

TRICKS = "[red]x[/] :smile: \x1b]0;title\x07\x9b2J"
SHOWN = r"[red]x[/] :smile: \x1b]0;title\x07\x9b2J"


def in_terminal(stack, *arguments, columns=200):
    ours, theirs = pty.openpty()
    env = stack.env | {"TERM": "xterm", "COLUMNS": str(columns)}
    command = [*EPOCHAL, *map(str, arguments)]
    with subprocess.Popen(command, env=env, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(ours, 1 << 16):
                shown += chunk
        os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


def test_the_probability_shown_is_that_of_the_label(service, tmp_path):
    path = tmp_path / "rare.csv"
    path.write_text("\n".join(["x,y", *(f"{n},{n % 10 == 0}" for n in range(200))]))
    dataset = service.api.upload(path.read_bytes())["id"]
    spec = {"dataset": dataset, "target": "y", "class_weights": {"true": 1000}}
    model_id = service.api.train(spec)["model_id"]
    for rows in [path], ["--row", "{x: 55}"]:
        shown = re.findall(r"([0-9.]+)%", in_terminal(service, "predict", model_id, *rows))
        assert 0 < max(map(float, shown)) < 50


def test_a_folder_of_pictures_gets_a_bar_and_a_preview(service, samples):
    training = in_terminal(service, "train", samples / "photos", "--hidden", 8, "--epochs", 1)
    assert re.search("shrinking.*━.* of 24 pictures", training)
    preview = in_terminal(
        service, "predict", re.search("model_[0-9a-f]+", training)[0], samples / "photos"
    )
    assert re.search(r"boxes/00\.jpg +(boxes|discs) +[0-9.]+%", preview)


def test_users_text_stays_text_in_a_terminal(service, tmp_path):
    path = tmp_path / "[bold]rows.csv"
    lines = [f"{n % 17},{TRICKS if n % 17 > 8 else 'plain'},same" for n in range(200)]
    path.write_text("\n".join(["x,label,[/oops]", *lines]))
    training = in_terminal(service, "train", path, "-t", "label", "--epochs", 30)
    assert "━" in training
    assert "'[/oops]'" in training  # in the warning about a constant column
    model_id = re.search("model_[0-9a-f]+", training)[0]
    preview = in_terminal(service, "predict", model_id, path)
    assert "180 more rows" in preview
    for shown in (training, preview, in_terminal(service, "upload", path)):
        assert SHOWN in shown
        assert not re.search("\x1b]|\x07|\x9b", shown)


def test_a_narrow_terminal_cuts_lines_and_keeps_ids_whole(service, client):
    job = client.submit("xor", name="長い名前" * 20, tags=["narrow"]).wait()
    shown = in_terminal(service, "jobs", "--tag", "narrow", columns=60)
    header, row = re.sub("\x1b.*?m", "", shown).splitlines()
    assert row.split()[:2] == [job.id, "succeeded"]
    assert header.index("STATUS") == row.index("succeeded")
    assert cell_len(row) <= 60
    assert cell_len(in_terminal(service, "jobs", "--tag", "narrow").splitlines()[-1]) > 60


def test_ctrl_c_leaves_the_job_running_and_says_so(service, client):
    endless = ("--epochs", 1_000_000, "--set", "training.early_stopping=null")
    command = service.start("train", "xor-blobs", *endless)
    until(lambda: command.check_alive() and "epoch" in command.log.read_text(), 60)
    command.process.send_signal(signal.SIGINT)
    assert command.process.wait(60) == 130
    job_id = re.search(r"epochal watch (\S+)", command.log.read_text())[1]
    assert f"epochal cancel {job_id}" in command.log.read_text()
    assert client.job(job_id).status in ("queued", "running")
    client.job(job_id).cancel()


@pytest.mark.parametrize("argument", ["--help", "jobs"])
def test_quick_commands_import_nothing_heavy(service, argument):
    command = [sys.executable, "-X", "importtime", "-m", "epochal", argument]
    log = subprocess.run(
        command, env=service.env, capture_output=True, text=True, check=True
    ).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "epochal.specs", "httpx", "rich.console", "sqlalchemy", "yaml"}
    assert not imported & {"epochal.specs.base", "ruamel.yaml"}


def test_the_demo_trains_xor_and_keeps_serving():
    with open_stack(api_key="not-to-be-shown") as stack:
        server = stack.serve("--demo")
        until(lambda: server.check_alive() and "train mnist" in server.log.read_text(), 240)
        shown = server.log.read_text()
        answers = re.findall(r"^([01])  ([01])  ([01]) ", shown, re.MULTILINE)
        assert answers == [tuple(row) for row in ("000", "011", "101", "110")]
        assert f"dashboard is at {stack.url}" in shown
        assert "not-to-be-shown" not in shown
        curl = re.search("curl .*", shown)[0]
        env = stack.env | {"no_proxy": "*"}
        reply = subprocess.run(curl, shell=True, env=env, capture_output=True, text=True)
        assert '"predictions":[1]' in reply.stdout
        assert server.stop() == 0
