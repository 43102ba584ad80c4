"""Runs: their life cycle and their reports, for the spider and the command line alike."""
