"""Synced documents: storing, naming and pruning them, and sending them to a destination."""
