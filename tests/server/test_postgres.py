"""PostgreSQL as operators have it: shared, pooled, short of connections, and at times frozen."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest
from sqlalchemy import func, select
from structlog.testing import capture_logs

from epochal.errors import Conflict, Invalid, Outage
from epochal.server.store import blobs, work
from epochal.server.store.backends import pool
from epochal.server.store.backends import postgres as backend
from epochal.server.store.backends.base import DiskFull
from epochal.server.store.database import Database
from epochal.server.store.migrate import migrate
from epochal.settings import Settings
from harness.servers import PgBouncer, Postgres, SmallDisk, missing_servers, until
from harness.stack import open_stack


@pytest.fixture(scope="module")
def postgres():
    if missing := missing_servers():
        pytest.skip(f"needs {missing} installed")
    with Postgres(fsync="off") as server:
        yield server


@pytest.fixture(scope="module")
def pgbouncer(postgres):
    with PgBouncer(postgres) as server:
        yield server


@pytest.fixture
def connect():
    with ExitStack() as cleanup:

        def connect(url, **settings):
            database = Database(Settings(database_url=url, **settings))
            cleanup.callback(database.engine.dispose)
            return database

        yield connect


def run(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def ask(database, query):
    with database.read() as connection:
        return connection.scalar(select(query))


def connections(url):
    others = "datname = current_database() AND pid != pg_backend_pid() AND client_port > 0"
    return run(url, f"SELECT count(*) FROM pg_stat_activity WHERE {others}")


def as_new_role(url, options=""):
    role = f"role_{url.rpartition('/')[2]}"
    run(url, f"CREATE ROLE {role} LOGIN {options}; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    return role, url.replace("epochal:", f"{role}:")


@pytest.mark.parametrize("route", ["postgres", "pgbouncer"])
def test_a_frozen_server_is_told_from_a_long_statement(route, request, postgres, connect):
    database = connect(request.getfixturevalue(route).new_database() + "?connect_timeout=2")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "SILENT_SECONDS", 0.1)
        ask(database, func.pg_sleep(0.5))
        with ThreadPoolExecutor(30) as threads, postgres.frozen():
            for asked in [threads.submit(ask, database, 1) for _ in range(30)]:
                assert isinstance(asked.exception(30), Outage)
        time.sleep(0.1)
        assert ask(database, 1) == 1


def test_nothing_outlives_a_transaction_behind_pgbouncer(pgbouncer, connect):
    url = pgbouncer.new_database()
    databases = [connect(url, lease_seconds=7) for _ in range(4)]
    migrate(databases[0])
    limit = func.current_setting("idle_in_transaction_session_timeout")

    def submit(database):
        for _ in range(15):
            with database.write() as connection:
                job_id = work.add(connection, "job", work.Order({}, "xor", "xor"))
                assert connection.scalar(select(limit)) == "7s"
            with database.read() as connection:
                assert work.get(connection, "job", job_id)["id"] == job_id
                assert connection.scalar(select(limit)) == "0"

    with ThreadPoolExecutor(4) as threads:
        [*threads.map(submit, databases)]
    assert run(url, "SELECT count(*) FROM pg_prepared_statements") == 0


@pytest.mark.parametrize(
    ("query", "variable", "used"), [("", "", "3"), ("", "8", "8"), ("?connect_timeout=9", "8", "9")]
)
def test_the_users_connect_timeout_holds(postgres, connect, monkeypatch, query, variable, used):
    if variable:
        monkeypatch.setenv("PGCONNECT_TIMEOUT", variable)
    with connect(postgres.new_database() + query).read() as connection:
        parameters = connection.connection.driver_connection.info.get_parameters()
        assert parameters.get("connect_timeout", variable) == used


def test_a_pool_shrinks_to_what_is_in_use_and_grows_again(postgres, connect, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.3)
    url = postgres.new_database()
    database = connect(url)
    for _ in range(2):
        with ExitStack() as held:
            for _ in range(5):
                held.enter_context(database.read())
            assert connections(url) == 5
        until(lambda: ask(database, 1) and connections(url) == 1, 30)
        until(lambda: connections(url) == 0, 30)


def test_running_out_of_connections_is_named(postgres, connect):
    _, url = as_new_role(postgres.new_database(), "CONNECTION LIMIT 1")
    database = connect(url)
    with database.read() as connection:
        with pytest.raises(Outage, match=r"no connection left.*max_connections"):
            ask(database, 1)
        # That the probe is refused too shows a live server.
        connection.execute(select(func.pg_sleep(backend.SILENT_SECONDS + 0.3)))


def test_a_role_without_create_gets_the_remedy_which_works_beside_another_application(
    postgres, connect
):
    admin = postgres.new_database()
    role, url = as_new_role(admin)
    with pytest.raises(Invalid, match="CREATE SCHEMA AUTHORIZATION"):
        migrate(connect(url))
    run(admin, "CREATE TABLE alembic_version AS SELECT 'ae1027a6acf' AS version_num")
    run(admin, "CREATE TABLE jobs (title text)")
    with pytest.raises(Conflict, match="another application"):
        migrate(connect(url))
    run(admin, f"CREATE SCHEMA AUTHORIZATION {role}")
    for _ in range(2):
        migrate(connect(url))
    assert run(url, "SELECT count(epoch) FROM jobs") == 0
    assert run(admin, "SELECT version_num FROM alembic_version") == "ae1027a6acf"


@pytest.mark.parametrize("version", ["ae1027a6acf", "0001", "0042", None])
def test_another_applications_tables_are_left_alone(postgres, connect, version):
    url = postgres.new_database()
    run(url, "CREATE TABLE models (name text)")
    if version:
        run(url, f"CREATE TABLE alembic_version AS SELECT '{version}' AS version_num")
    with pytest.raises(Conflict, match=r"another application's tables .*models"):
        migrate(connect(url))


def test_a_delete_gives_space_back(pgbouncer, connect):
    url = pgbouncer.new_database()
    database, kept = connect(url), os.urandom(1_000_000)
    migrate(database)
    with database.write() as connection:
        blobs.put(connection, "first", os.urandom(12_000_000))
        blobs.put(connection, "last", kept)
    assert run(url, "SELECT pg_table_size('blobs')") > 13_000_000
    with database.write() as connection:
        blobs.delete(connection, ["first"])
    until(lambda: run(url, "SELECT pg_table_size('blobs')") < 2_000_000, 30)
    with database.read() as connection:
        assert blobs.get(connection, "last") == kept


def test_the_service_trains_through_pgbouncer_and_reports_a_frozen_server(postgres, pgbouncer):
    with open_stack(database_url=pgbouncer.new_database()) as stack:
        stack.env["CELERY_BROKER_URL"] = f"redis://127.0.0.1:{stack.port}"
        stack.serve()
        job = stack.api.train({"dataset": "xor"})
        assert "epochal_database_up 1" in stack.api.get("/metrics").text
        with ThreadPoolExecutor() as threads, postgres.frozen():
            paths = ("/readyz", "/v1/jobs", "/metrics")
            replies = [*threads.map(lambda path: stack.api.get(path, timeout=30), paths)]
        assert [reply.status_code for reply in replies] == [503, 503, 200]
        assert "epochal_database_up 0" in replies[2].text
        assert "epochal_http_request_duration_seconds" in replies[2].text
        until(stack.is_ready)
        assert stack.api.job(job) == job
        assert "Invalidate connection" not in stack.logs()


def test_a_worker_waits_for_a_server_that_is_down_but_not_for_one_that_refuses(postgres):
    url = postgres.new_database()
    with open_stack(database_url=f"{url}_misspelt") as stack:
        refused = stack.run("worker", timeout=60)
        assert (refused.returncode, "does not exist" in refused.stderr) == (1, True)
        stack.configure(database_url=url)
        postgres.crash()
        try:
            worker = stack.start("worker", "--workers", 0)
            until(lambda: worker.check_alive() and worker.events("database unavailable"))
        finally:
            postgres.start()
        until(lambda: worker.check_alive() and worker.events("started"))


def test_a_cause_of_an_outage_is_logged_once_for_many_requests(postgres, connect):
    database = connect(postgres.new_database() + "_misspelt")
    with capture_logs() as logged:
        for _ in range(5):
            with pytest.raises(Outage):
                ask(database, 1)
    assert [entry["event"] for entry in logged] == ["database unavailable"]


def test_content_that_fills_the_servers_disk_does_not_keep_it_full(postgres, connect):
    with ExitStack() as cleanup:
        try:
            disk = cleanup.enter_context(SmallDisk(32))
        except PermissionError as error:
            pytest.skip(str(error))
        (folder := disk.path / "tables").mkdir()
        shutil.chown(folder, postgres.user or os.getuid())
        admin = postgres.new_database()
        url, name = f"{admin}_small", admin.rpartition("/")[2] + "_small"
        run(admin, f"CREATE TABLESPACE {name} LOCATION '{folder}'")
        run(admin, f"CREATE DATABASE {name} TABLESPACE {name}")
        cleanup.callback(run, admin, f"DROP DATABASE {name} WITH (FORCE)")
        migrate(database := connect(url))
        with database.write() as connection:
            blobs.put(connection, "first", os.urandom(1_000_000))
        database.backend.tidy()
        with pytest.raises(DiskFull), database.write() as connection:
            blobs.put(connection, "too large", os.urandom(32_000_000))
        until(lambda: disk.free > 10_000_000, 20)
