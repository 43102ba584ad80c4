"""Limits on the load that a crawl puts on a host: rules, slots, the breaker and the throttle."""
