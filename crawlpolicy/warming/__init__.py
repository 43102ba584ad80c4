"""Warming single pages at any time, outside the order of a crawl."""
