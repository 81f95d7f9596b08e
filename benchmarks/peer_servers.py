"""MLServer and `mlflow models serve`, each as one process on loopback, set up for speed."""

import json
import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np

from harness.servers import free_port, until
from harness.stack import Command

QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "UVICORN_ACCESS_LOG": "false",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def mlserver(program, folder, port):
    settings = {
        "host": "127.0.0.1",
        "http_port": port,
        "grpc_port": free_port(),
        "parallel_workers": 0,  # Its default passes each request on to a second process.
        "debug": False,
        "metrics_endpoint": None,
        "gzip_enabled": False,
    }
    model = {
        "name": "digits",
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": "model", "extra": {"predict_fn": "predict_proba"}},
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model))
    return [program, "start", folder], "/v2/models/digits/ready", "/v2/models/digits/infer"


def mlflow(program, folder, port):
    command = [program, "models", "serve", "--model-uri", folder / "model", "--workers", 1]
    command += ["--env-manager", "local", "--host", "127.0.0.1", "--port", port]
    return command, "/ping", "/invocations"


@contextmanager
def running_peer(name, program, network, folder):
    """Serve a network of one hidden layer on raw pixels. Gives its URL and its command."""
    folder, port, programs = folder / name, free_port(), Path(program).parent
    folder.mkdir()
    (w1, b1), (w2, b2) = network.layers(0)
    np.savez(folder / "weights.npz", w1 / 255, b1, w2, b2)
    env = os.environ | QUIET | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    script = Path(__file__).with_name("peer_model.py")
    save = [programs / "python", "-P", script, name, "weights.npz", "model"]
    subprocess.run(save, env=env, cwd=folder, check=True, timeout=120)

    arguments, ready, path = {"MLServer": mlserver, "MLflow": mlflow}[name](program, folder, port)
    # Both leave files in the folder that they start in.
    command = Command(["env", "-C", folder, *arguments], env, folder / "log")

    def is_ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}{ready}", trust_env=False).is_success

    try:
        until(lambda: command.check_alive() and is_ready(), 120, name)
        yield f"http://127.0.0.1:{port}{path}", command
    finally:
        command.kill()
