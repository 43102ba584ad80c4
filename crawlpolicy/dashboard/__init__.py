"""What `crawlpolicy serve` answers: the pages, the JSON API and the metrics."""
