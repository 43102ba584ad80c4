"""Alembic's entry point. The caller lends it a connection, inside a transaction."""

from alembic import context

from crawlpolicy.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
)
context.run_migrations()
