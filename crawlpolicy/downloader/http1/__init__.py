"""An HTTP/1.1 client on asyncio's transports, as tolerant of sloppy servers as a browser is.

Twisted's client is too slow, and the clients on llhttp refuse responses that browsers read.
"""
