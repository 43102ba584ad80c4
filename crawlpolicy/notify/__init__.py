"""Telling a person, through Apprise, when a policy needs one and when it no longer does."""
