"""Brings a database to the schema of this release."""

import re
import time

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, column, exc, inspect, select, table

from epochal.errors import Conflict, Invalid, Outage, Unavailable
from epochal.server.store import progress
from epochal.server.store.backends.base import DiskFull
from epochal.server.store.database import Database
from epochal.server.store.schema import metadata
from epochal.server.store.sql import lock

RETRY_SECONDS = 1
# Every release has this table, and its name is unlikely in another application.
_OURS = "alias_changes"
_OWN_SCHEMA = f"""
    SELECT coalesce(
        (SELECT nspname FROM pg_namespace JOIN pg_class ON relnamespace = pg_namespace.oid
         WHERE pg_class.oid = to_regclass('{_OURS}')),
        current_schema())
"""
_A_SCHEMA = "a schema named after its role (CREATE SCHEMA AUTHORIZATION role)"
_NO_PRIVILEGE, _NO_SCHEMA = "42501", "3F000"


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", "epochal_migrations:.")
    return config


def migrate(database: Database) -> None:
    """Whoever migrates also keeps the database tidy from then on: that is every supervisor."""
    try:
        with database.backend.starting(), database.write() as connection:
            _upgrade(connection)
    except DiskFull:
        raise Unavailable(
            "The database's disk is too full to start. Nothing stored is lost. Free some "
            "megabytes on it; once Epochal runs, deleting jobs, models or datasets frees more."
        ) from None
    except exc.ProgrammingError as error:
        if getattr(error.orig, "sqlstate", None) not in (_NO_PRIVILEGE, _NO_SCHEMA):
            raise
        raise Invalid(
            f"its role may not create or change Epochal's tables ({str(error.orig).splitlines()[0]}"
            f"). Make it their owner and the database's, or give it {_A_SCHEMA}.",
            "EPOCHAL_DATABASE_URL",
        ) from None
    database.keep_tidy()


def migrate_once_up(database: Database) -> None:
    """Wait for a server that is down. Meanwhile the log says why it cannot be reached."""
    while True:
        was_down = database.backend.is_down()
        try:
            return migrate(database)
        except Outage:
            if not was_down:
                raise
        time.sleep(RETRY_SECONDS)


def _upgrade(connection: Connection) -> None:
    config = alembic_config()
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    lock(connection, "migrations")
    schema = None
    if connection.dialect.name == "postgresql":
        # Rewriting many models may leave the transaction idle for longer than a lease.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout='10min'")
        schema = connection.exec_driver_sql(_OWN_SCHEMA).scalar()
    _check_origin(connection, schema, known)
    config.attributes.update(connection=connection, schema=schema)
    command.upgrade(config, "head")
    progress.delete_checkpoints_of_ended(connection)


def _check_origin(connection: Connection, schema: str | None, known: set[str]) -> None:
    tables = set(inspect(connection).get_table_names(schema))
    current = ""
    if tables == {"alembic_version"} or {"alembic_version", _OURS} <= tables:
        versions = table("alembic_version", column("version_num"), schema=schema)
        current = connection.scalar(select(versions)) or ""
    if re.fullmatch(r"\d{4}", current) and current > max(known):
        raise Conflict(
            f"The database has schema version {current}, written by a newer Epochal than "
            f"this one (schema {max(known)}). Upgrade Epochal; the database was not changed."
        )
    taken = tables & {"alembic_version", *metadata.tables}
    if taken and (_OURS not in tables or current not in known):
        raise Conflict(
            f"The database holds another application's tables ({', '.join(sorted(taken))}), and "
            f"was not changed. Give Epochal a database of its own, or on PostgreSQL {_A_SCHEMA}."
        )
