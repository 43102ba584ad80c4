"""One module a store format."""
