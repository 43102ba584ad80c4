"""A small bundled site, for a first crawl that touches no real one."""
