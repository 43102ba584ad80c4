"""The crawlers that we are timed against, each written as its own documentation teaches."""
