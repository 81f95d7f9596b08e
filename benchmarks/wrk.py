"""A few seconds of load from wrk."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("body", "rb"):read("*a")
%s
function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests, summary.duration, latency:percentile(99), failed)
end
"""


class Load(NamedTuple):
    rate: float
    p99_ms: float
    cpu_ms: float
    """The server's processor time for one request."""


def load(url, body, headers, processes, seconds):
    def cpu_seconds():
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    lines = (f"wrk.headers[{json.dumps(name)}] = {json.dumps(v)}" for name, v in headers.items())
    command = ["wrk", "-t1", "-c8", f"-d{seconds}s", "--timeout", "30s"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "body").write_bytes(body)
        Path(folder, "post.lua").write_text(SCRIPT % "\n".join(lines))
        before = cpu_seconds()
        output = subprocess.check_output([*command, "-s", "post.lua", url], cwd=folder, text=True)
        spent = cpu_seconds() - before
    requests, microseconds, p99, failed = map(float, output.splitlines()[-1].split())
    if failed or not requests:
        raise RuntimeError(f"Requests to {url} failed:\n{output}")
    return Load(1e6 * requests / microseconds, p99 / 1000, 1000 * spent / requests)
