"""HTTP/1.1 on asyncio's own transports: llhttp's speed, with a browser's patience.

Twisted's client costs more than all the rest of a crawl, and the fast clients refuse sloppy
headers that browsers read.
"""
