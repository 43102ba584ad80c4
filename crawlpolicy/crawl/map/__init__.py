"""The crawl on the store's thread: admit, dequeue and commit."""
