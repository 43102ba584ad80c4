"""Alembic migrations, applied when an older store is opened."""
