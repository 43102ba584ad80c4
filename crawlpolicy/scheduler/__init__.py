"""What `serve` does unasked: it queues and starts runs."""
