"""The compose file is valid, and its commands work as plain processes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from epochal.settings import Settings
from harness.servers import missing_servers, until
from harness.stack import open_stack

ROOT = Path(__file__).parents[2]
SECRETS = {"POSTGRES_PASSWORD": "one", "REDIS_PASSWORD": "two", "EPOCHAL_API_KEY": "three"}


def compose_config(folder, variables, dotenv=None):
    shutil.copy(ROOT / "docker-compose.yml", folder)
    if dotenv:
        (folder / ".env").write_text("".join(f"{name}={dotenv[name]}\n" for name in dotenv))
    for compose in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(compose[0]):
            version = subprocess.run([*compose, "version"], capture_output=True, text=True)
            if version.stdout.startswith("Docker Compose version"):
                command = [*compose, "config", "--format", "json"]
                env = {"PATH": os.environ["PATH"], "HOME": str(Path.home()), **variables}
                return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    pytest.skip("needs Docker Compose 2 or newer")


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    return json.loads(compose_config(tmp_path_factory.mktemp("compose"), SECRETS).stdout)[
        "services"
    ]


def test_only_the_api_is_published_and_on_loopback(services):
    published = {name: [p["host_ip"] for p in s.get("ports", [])] for name, s in services.items()}
    assert published == {"api": ["127.0.0.1"], "worker": [], "postgres": [], "redis": []}
    assert all("healthcheck" in service for service in services.values())


@pytest.mark.parametrize("unset", SECRETS)
def test_secrets_have_no_defaults(unset, tmp_path):
    result = compose_config(
        tmp_path, {name: value for name, value in SECRETS.items() if name != unset}
    )
    assert result.returncode != 0
    assert unset in result.stderr


def test_settings_in_dotenv_arrive_unless_they_describe_the_host(services, tmp_path):
    names = [*Settings.model_fields, "url", "added_later"]
    dotenv = SECRETS | {f"EPOCHAL_{name.upper()}": "from-the-host" for name in names}
    dotenv["NUMBA_CACHE_DIR"] = "from-the-host"
    places = {f"EPOCHAL_{name}" for name in ("HOME", "DATA_DIR", "DATABASE_URL", "BROKER_URL")}
    places |= {"EPOCHAL_URL", "NUMBA_CACHE_DIR"}
    keys = {"EPOCHAL_API_KEY", "EPOCHAL_PREDICT_KEY"}
    configured = json.loads(compose_config(tmp_path, {}, dotenv).stdout)["services"]
    for service, own in (("api", places), ("worker", places | keys)):
        given, usual = configured[service]["environment"], services[service]["environment"]
        assert given == dotenv | {name: usual[name] for name in own}


def test_its_commands_train_a_model_with_no_shared_disk(services, tmp_path):
    if missing := missing_servers():
        pytest.skip(f"needs {missing} installed")
    with open_stack("scaled", api_key=SECRETS["EPOCHAL_API_KEY"]) as stack:
        local = {"0.0.0.0": "127.0.0.1", "8000": stack.port}
        # Both start at once on an empty database, so their migrations race.
        for name in ("api", "worker"):
            arguments = [local.get(word, word) for word in services[name]["command"]]
            blank = {key: "" for key, value in services[name]["environment"].items() if not value}
            stack.start(*arguments, EPOCHAL_HOME=str(tmp_path / name), **blank)
        until(lambda: all(c.check_alive() for c in stack.commands) and stack.is_ready())
        table = stack.api.upload("x,y\n" + "".join(f"{n},{n > 50}\n" for n in range(100)))
        job = stack.api.train({"dataset": table["id"], "target": "y"})
        assert len(stack.api.predict(job["model_id"], [{"x": 3}])["predictions"]) == 1
        assert stack.run(*services["worker"]["healthcheck"]["test"][2:]).returncode == 0
