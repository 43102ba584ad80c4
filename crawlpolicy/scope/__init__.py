"""Which URLs a policy admits, and why."""
