"""Synced documents on disk: their names, and the folder that holds them."""
