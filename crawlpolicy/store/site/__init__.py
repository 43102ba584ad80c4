"""What outlives a run: URLs, links, labels, the blocklist and documents."""
