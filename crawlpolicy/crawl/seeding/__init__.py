"""Putting seeds and sitemap entries on the map."""
