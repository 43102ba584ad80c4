"""A run's crawl map, with its queues, seeds and budgets."""
