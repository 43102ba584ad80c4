"""Runs, their workers, leases and logs."""
