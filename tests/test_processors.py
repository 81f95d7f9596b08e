"""Polars runs on processors without AVX2, and at full speed on those with it."""

import os
import platform
import shutil
import subprocess
import sys

import pytest

PROGRAM = """
import epochal, polars, sys
print(polars.read_csv(b"x\\n1\\n2\\n").sum().item(), sys.modules["polars._plr"].__name__)
"""


@pytest.mark.parametrize(
    ("processor", "inherited", "build"),
    [("Nehalem", {"POLARS_PREFER_PKG": "32"}, "compat"), ("Haswell", {}, "32")],
    ids=["without-avx2", "with-avx2"],
)
def test_polars_suits_the_processor(processor, inherited, build):
    if platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"):
        pytest.skip("needs qemu-user on x86-64")
    env = {name: value for name, value in os.environ.items() if not name.startswith("POLARS_")}
    command = ["qemu-x86_64", "-cpu", processor, sys.executable, "-c", PROGRAM]
    result = subprocess.run(command, env=env | inherited, capture_output=True, text=True)
    assert result.stdout == f"3 _polars_runtime_{build}._polars_runtime\n", result.stderr
