"""Parsers for what a server sends: headers, HTML, documents and sitemaps."""
