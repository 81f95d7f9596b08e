"""Brings a database to the schema of this release."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from epochal.errors import Conflict, Invalid
from epochal.server.store.database import Database, enable_wal
from epochal.server.store.sql import lock


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", "epochal_migrations:.")
    return config


def migrate(database: Database) -> None:
    if database.file:
        if not database.file.parent.is_dir():
            raise Invalid(f"no folder {database.file.parent}", "EPOCHAL_DATABASE_URL")
        enable_wal(database.file)
    config = alembic_config()
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with database.write() as connection:
        lock(connection, "migrations")
        current = MigrationContext.configure(connection).get_current_revision()
        if current is not None and current not in known:
            raise Conflict(
                f"The database has schema version {current}, written by a newer Epochal than "
                f"this one (schema {max(known)}). Upgrade Epochal; the database was not changed."
            )
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
