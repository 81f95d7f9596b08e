"""Runs one page's examples in order. Python names and shell variables carry over between them."""

import json
import os
import subprocess
import sys
from tempfile import NamedTemporaryFile

SHELL = """set -aeo pipefail
epochal() {{ python -m epochal "$@"; }}
curl() {{
  [[ "$*" == *--fail* ]] || set -- --fail "$@"
  command curl --silent --show-error "$@"
}}
{code}
env -0 > {environment}
"""


def run_shell(code):
    with NamedTemporaryFile("r") as environment:
        script = SHELL.format(code=code, environment=environment.name)
        subprocess.run(["bash", "-c", script], check=True, stdin=subprocess.DEVNULL)
        os.environ.update(item.split("=", 1) for item in environment.read().split("\0") if item)


if __name__ == "__main__":
    names = {}
    for where, language, code in json.load(sys.stdin):
        print(f"--- {where}", flush=True)
        if language == "python":
            exec(compile(code, where, "exec"), names)
        else:
            run_shell(code)
