"""Turning a page into a document."""
