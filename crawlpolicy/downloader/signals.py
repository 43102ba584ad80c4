"""Our own Scrapy signals."""

abort_downloads = object()
"""The crawl is stopping, and will wait no longer for the requests in flight."""
