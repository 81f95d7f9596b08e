"""Runs migrations inside the locked transaction that `epochal.server.store.migrate` opens."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=context.config.attributes.get("metadata"),
    version_table_schema=context.config.attributes.get("schema"),
    render_as_batch=True,
)
context.run_migrations()
