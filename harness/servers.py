"""Private servers, which tests may kill or freeze, and small disks, which they may fill."""

import errno
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import redis


def free_port():
    """A port below the range that outgoing connections use, so that it stays free."""
    while True:
        port = 10_000 + secrets.randbelow(20_000)
        if not is_listening(port):
            return port


def is_listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def until(condition, seconds=120, what=None):
    """Poll `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what or condition.__qualname__}")
        time.sleep(0.05)
    return result


def postgres_programs():
    # Debian keeps the server's programs off the PATH.
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=0
    )
    return Path(found).parent if found else None


def missing_servers():
    needs = {"PostgreSQL": postgres_programs(), "Redis": shutil.which("redis-server")}
    return " and ".join(name for name, found in needs.items() if not found)


class Postgres:
    password = "postgres-secret"

    def __init__(self, **settings):
        self.settings = settings

    def __enter__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="epochal-postgres-"))
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-U", "epochal", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self._run("pg_ctl", "stop", "-m", "immediate", check=False)
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        options += "".join(f" -c {name}={value}" for name, value in self.settings.items())
        self._run("pg_ctl", "start", "-w", "-o", options, "-l", self.folder / "log")

    def crash(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    @contextmanager
    def frozen(self):
        """Its sockets stay open and take bytes, but nothing answers."""
        pid = (self.folder / "data" / "postmaster.pid").read_text().split()[0]
        postmaster = psutil.Process(int(pid))

        def freeze(process):
            process.suspend()
            thaw.callback(resume, process)

        def resume(process):
            with suppress(psutil.NoSuchProcess):
                process.resume()

        with ExitStack() as thaw:
            freeze(postmaster)  # First, so that it starts no more children.
            until(lambda: postmaster.status() == psutil.STATUS_STOPPED)
            for child in postmaster.children():
                with suppress(psutil.NoSuchProcess):
                    freeze(child)
            yield

    def new_database(self):
        server = f"postgresql://epochal:{self.password}@127.0.0.1:{self.port}"
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments, check=True):
        command = [postgres_programs() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=check, stdout=subprocess.DEVNULL)


class PgBouncer:
    """In transaction mode, before a `Postgres`."""

    def __init__(self, postgres, pool_size=5):
        self.postgres, self.pool_size = postgres, pool_size

    def __enter__(self):
        self.port, postgres = free_port(), self.postgres
        config = postgres.folder / f"pgbouncer-{self.port}.ini"
        config.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=epochal\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
            f"default_pool_size = {self.pool_size}\nserver_round_robin = 1\n"
        )
        program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
        self.process = subprocess.Popen([program, "-q", config], user=postgres.user, cwd="/")
        until(lambda: is_listening(self.port), 30, "PgBouncer")
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def new_database(self):
        return self.postgres.new_database().replace(f":{self.postgres.port}/", f":{self.port}/")


class Redis:
    password = "redis-secret"

    def __init__(self, *options):
        self.options = [*map(str, options)]

    def __enter__(self):
        self.port = free_port()
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()

    def start(self):
        """It saves nothing, so it always starts empty."""
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *self.options]
        command = ["redis-server", *options, "--requirepass", self.password]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        until(self._answers)

    def crash(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        try:
            with redis.from_url(self.url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False


class SmallDisk:
    """A tmpfs at `path`. Mounting one takes root, or a namespace made with `unshare -Urm`."""

    def __init__(self, megabytes):
        self.megabytes = megabytes

    def __enter__(self):
        self.path = Path(tempfile.mkdtemp(prefix="epochal-disk-"))
        mount = ["mount", "-t", "tmpfs", "-o", f"size={self.megabytes}m", "tmpfs", self.path]
        if subprocess.run(mount, stderr=subprocess.DEVNULL).returncode:
            self.path.rmdir()
            raise PermissionError("needs the right to mount a tmpfs")
        return self

    def __exit__(self, *_):
        subprocess.run(["umount", "--lazy", self.path], check=True)
        self.path.rmdir()

    @property
    def free(self):
        return shutil.disk_usage(self.path).free

    def fill(self, leaving=0):
        """As another program would, by default to the last byte."""
        with (self.path / "filler").open("ab", buffering=0) as filler:
            try:
                while (excess := self.free - leaving) > 0:
                    filler.write(bytes(min(excess, 1 << 20)))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def clear(self):
        (self.path / "filler").unlink(missing_ok=True)
