"""A run's state machine, and the queue of runs."""
