"""The compose file is valid, and its commands work as plain processes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.servers import missing_servers, until
from harness.stack import open_stack

ROOT = Path(__file__).parents[2]
SECRETS = {"POSTGRES_PASSWORD": "one", "REDIS_PASSWORD": "two", "EPOCHAL_API_KEY": "three"}


def compose_config(variables):
    for compose in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(compose[0]):
            version = subprocess.run([*compose, "version"], capture_output=True, text=True)
            if version.stdout.startswith("Docker Compose version"):
                command = [*compose, "--env-file", os.devnull, "config", "--format", "json"]
                env = {"PATH": os.environ["PATH"], "HOME": str(Path.home()), **variables}
                return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    pytest.skip("needs Docker Compose 2 or newer")


@pytest.fixture(scope="module")
def services():
    return json.loads(compose_config(SECRETS).stdout)["services"]


def test_only_the_api_is_published_and_on_loopback(services):
    published = {name: [p["host_ip"] for p in s.get("ports", [])] for name, s in services.items()}
    assert published == {"api": ["127.0.0.1"], "worker": [], "postgres": [], "redis": []}
    assert all("healthcheck" in service for service in services.values())


@pytest.mark.parametrize("unset", SECRETS)
def test_secrets_have_no_defaults(unset):
    result = compose_config({name: value for name, value in SECRETS.items() if name != unset})
    assert result.returncode != 0
    assert unset in result.stderr


def test_its_commands_train_a_model_with_no_shared_disk(services, tmp_path):
    if missing := missing_servers():
        pytest.skip(f"needs {missing} installed")
    with open_stack("scaled", api_key=SECRETS["EPOCHAL_API_KEY"]) as stack:
        local = {"0.0.0.0": "127.0.0.1", "8000": stack.port}
        # Both start at once on an empty database, so their migrations race.
        for name in ("api", "worker"):
            arguments = [local.get(word, word) for word in services[name]["command"]]
            stack.start(*arguments, EPOCHAL_HOME=str(tmp_path / name))
        until(lambda: all(c.check_alive() for c in stack.commands) and stack.is_ready())
        table = stack.api.upload("x,y\n" + "".join(f"{n},{n > 50}\n" for n in range(100)))
        job = stack.api.train({"dataset": table["id"], "target": "y"})
        assert len(stack.api.predict(job["model_id"], [{"x": 3}])["predictions"]) == 1
        assert stack.run(*services["worker"]["healthcheck"]["test"][2:]).returncode == 0
