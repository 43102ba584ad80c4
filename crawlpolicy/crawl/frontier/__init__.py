"""The crawl on the event loop: origin queues, retries and the batch writer."""
