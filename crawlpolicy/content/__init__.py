"""Facts from bytes: headers, HTML, documents and sitemaps."""
