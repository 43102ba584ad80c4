"""Read-only views of the store."""
