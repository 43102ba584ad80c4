"""What `crawlpolicy serve` serves: the pages, the JSON API and the metrics."""
