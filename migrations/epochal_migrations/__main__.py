"""Drafts the next migration from the difference between the last one and the schema.

python -m epochal_migrations "Add a column"
"""

import sys

from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine

from epochal.server.store.migrate import alembic_config
from epochal.server.store.schema import metadata

config = alembic_config()
number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
with create_engine("sqlite://").begin() as connection:
    config.attributes.update(connection=connection, metadata=metadata)
    command.upgrade(config, "head")
    command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
