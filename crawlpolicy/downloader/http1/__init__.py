"""HTTP/1.1 on asyncio's own transports, as patient with sloppy servers as a browser is.

Twisted's client is too slow, and the clients on llhttp refuse answers that browsers read.
"""
