"""Whole crawls, timed beside other crawlers: `python -m benchmarks`."""
