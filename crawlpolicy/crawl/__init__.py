"""The crawl itself: seeds, admission and the frontier. It knows nothing of Scrapy."""
