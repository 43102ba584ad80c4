"""How hard a host may be pushed: rules, slots, and the throttle through them."""
