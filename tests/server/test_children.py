"""Which silent processes are killed, and what is said of a death."""

import os
import signal
import time

import pytest

from epochal.server.processes.children import CHECK_SECONDS, Child
from epochal.server.processes.pulse import BUSY_PATIENCE
from harness.servers import until

PATIENCE = 1
ROUNDS = round(PATIENCE / CHECK_SECONDS)
PROGRAM = """
import ctypes, os, pathlib, re, sys, threading, time
from epochal.server.processes.children import exit_with_parent
loop = threading.Lock()
exit_with_parent(lambda: loop.acquire() and loop.release())
pathlib.Path(__file__).with_name("started").touch()
exec(sys.argv[1])
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    children = []

    def start(code):
        env = os.environ | {"PYTHONPATH": path}
        children.append(Child("program", code, env=env, patience=PATIENCE))
        until((tmp_path / "started").exists)
        return children[-1]

    yield start
    for child in children:
        child.reap()


def watch(child, rounds, seconds=CHECK_SECONDS):
    """Whether it looked responsive, in each round that it lived to see."""
    seen = []
    while len(seen) < rounds and child.process.poll() is None:
        child.kill_frozen()
        seen.append(child.is_responsive)
        time.sleep(seconds)
    return seen


@pytest.mark.parametrize(
    "code",
    [
        f"os.kill(os.getpid(), {signal.SIGSTOP:d})",
        "ctypes.PyDLL(None).sleep(600)",
        "with loop: time.sleep(600)",
    ],
    ids=["stopped", "asleep-with-the-gil", "with-a-blocked-loop"],
)
def test_a_frozen_process_looks_unwell_and_is_then_killed(start, code):
    child = start(code)
    seen = watch(child, ROUNDS * BUSY_PATIENCE // 2)
    assert seen[0]
    assert not any(seen[-2:])
    assert child.process.poll() == -signal.SIGKILL
    assert "froze" in child.cause_of_death


def test_a_process_that_computes_with_the_gil_held_gets_far_longer(start):
    child = start("re.match('(a+)+b', 'a' * 99)")
    watch(child, ROUNDS * BUSY_PATIENCE // 2, seconds=0.02)
    assert child.process.poll() is None
    assert not child.is_responsive
    watch(child, ROUNDS * BUSY_PATIENCE, seconds=0.02)
    assert child.process.wait(10) == -signal.SIGKILL


def test_a_busy_process_lives_through_a_sleep_of_its_supervisor_and_itself(start):
    child = start("while True: pass")
    watch(child, 1)
    child.process.send_signal(signal.SIGSTOP)
    time.sleep(PATIENCE * 1.2)
    watch(child, 2, seconds=0)  # The supervisor is the first to wake.
    child.process.send_signal(signal.SIGCONT)
    assert watch(child, ROUNDS + 1)[-1]
    assert child.process.poll() is None


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("os.kill(os.getpid(), 9)", "SIGKILL, most likely for lack of memory"),
        ("os.kill(os.getpid(), 15)", "signal 15 (Terminated)"),
        ("os._exit(3)", "exited with code 3"),
    ],
)
def test_a_death_is_put_down_to_its_cause(start, code, cause):
    child = start(code)
    child.process.wait(30)
    assert cause in child.cause_of_death
    assert ("memory" in child.cause_of_death) == ("SIGKILL" in cause)
