"""The store: all SQL, on SQLite or PostgreSQL."""
