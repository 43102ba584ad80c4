"""Downloader middlewares. Every request of a crawl passes them."""
