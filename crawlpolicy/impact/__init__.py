"""How hard a host may be pushed: rules, gates, and the traffic through them."""
