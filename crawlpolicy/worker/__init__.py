"""One process at work on a run."""
