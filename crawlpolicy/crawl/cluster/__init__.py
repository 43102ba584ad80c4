"""Several workers on one store: leases, balance and liveness."""
