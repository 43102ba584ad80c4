"""Sending the change feed to the destinations under `sync.to`."""
