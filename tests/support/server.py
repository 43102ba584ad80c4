"""An HTTP/1.1 server that does as its routes say and keeps a record of every request.

The record errs only in the client's favour. A request starts when all of it has arrived and ends
before the first byte of the response leaves, or when the client was last seen waiting. So it lies
inside the span that the client saw, and however busy the machine is, a delay is never measured too
short, nor a concurrency too high.
"""

import math
import select
import socketserver
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.message import Message
from http.client import responses
from http.server import BaseHTTPRequestHandler
from itertools import accumulate, pairwise


@dataclass(frozen=True)
class Reply:
    """A response. A header's value may be bytes, sent as they are, or a list, sent once each."""

    body: str | bytes = ""
    status: int = 200
    headers: Mapping = field(default_factory=dict)
    content_type: str | None = "text/html; charset=utf-8"
    delay: float = 0
    hold: threading.Event | None = None  # respond only once this is set
    drop: bool = False  # close the connection instead of responding

    def encode(self, *, with_body=True):
        body = _bytes(self.body)
        headers = {"Content-Type": self.content_type, "Content-Length": len(body), **self.headers}
        lines = [f"HTTP/1.1 {self.status} {responses.get(self.status, 'Unknown')}".encode()]
        for name, value in headers.items():
            values = value if isinstance(value, list) else [value]
            lines += [_bytes(name) + b": " + _bytes(each) for each in values if each is not None]
        return b"\r\n".join([*lines, b"", body if with_body else b""])


@dataclass
class Hit:
    """One request. Times are `time.monotonic()`; `status` is None unless a response was sent."""

    method: str
    target: str
    headers: Message
    body: bytes
    start: float
    end: float = math.inf
    status: int | None = None
    client: tuple = ()  # its address and port


def in_turn(*routes):
    """A route that gives each response once, and the last one ever after."""
    waiting = iter(routes)
    return lambda hit: next(waiting, routes[-1])


class Site:
    """A running server. `routes` maps a raw request target to a str, bytes or Reply, or to a
    function from the Hit to one of those; `fallback` serves all others. Change both at any time.
    """

    def __init__(self, routes=(), *, host="127.0.0.1", port=0, tls=None, delay=0):
        self.routes = dict(routes)
        self.fallback = Reply("Not found", 404)
        self.delay = delay  # added to every response
        self.hits = []
        self._server = _Server(self, (host, port), tls)
        self.host, self.port = self._server.server_address
        self.origin = f"{'https' if tls else 'http'}://{self.host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        assert not self._server.errors, "a route raised:\n" + "\n".join(self._server.errors)

    def url(self, path="/"):
        return self.origin + path

    def reply_to(self, hit):
        route = self.routes.get(hit.target, self.fallback)
        while callable(route):
            route = route(hit)
        return route if isinstance(route, Reply) else Reply(route)

    def forget(self):
        """Start a new record, as between two runs."""
        self.hits = []

    def paths(self):
        """Every target that was asked for, in order, repeats included."""
        return [hit.target for hit in self.hits]

    def pages(self):
        """`paths()` without robots.txt and without targets that have "sitemap" in them."""
        return [path for path in self.paths() if path != "/robots.txt" and "sitemap" not in path]

    def hits_on(self, target):
        return [hit for hit in self.hits if hit.target == target]

    def peak_concurrency(self, *others):
        """The most requests that were in flight at once, here and on `others` together."""
        hits = self._hits_with(others)
        steps = [(hit.start, 0, +1) for hit in hits] + [(hit.end, 1, -1) for hit in hits]
        return max(accumulate(step for _, _, step in sorted(steps)))

    def shortest_rest(self, *others):
        """The least time from one request's end to the next one's start; below 0 on overlap."""
        return min(after.start - before.end for before, after in pairwise(self._hits_with(others)))

    def _hits_with(self, others):
        hits = [hit for site in (self, *others) for hit in site.hits]
        return sorted(hits, key=lambda hit: hit.start)


class _Server(socketserver.ThreadingTCPServer):
    """The listening socket of a Site. It collects the exceptions that routes raise."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, site, address, tls):
        super().__init__(address, _Handler)
        self.site = site
        self.errors = []
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )

    def handle_error(self, request, client_address):
        # Clients are killed, time out and refuse certificates all the time.
        if not isinstance(sys.exception(), OSError):
            self.errors.append(traceback.format_exc())


class _Handler(BaseHTTPRequestHandler):
    """Serves one connection, and records each request as a Hit."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        site = self.server.site
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        target = self.requestline.split(" ")[1]  # self.path has been tidied
        hit = Hit(self.command, target, self.headers, body, time.monotonic())
        hit.client = self.client_address
        site.hits.append(hit)
        reply = site.reply_to(hit)
        client_waited, hit.end = self._wait(hit, site.delay + reply.delay, reply.hold)
        if client_waited and not reply.drop:
            hit.status = reply.status
            self.wfile.write(reply.encode(with_body=self.command != "HEAD"))
            self.close_connection |= reply.headers.get("Connection") == "close"
        else:
            self.close_connection = True

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = respond  # noqa: N815

    def _wait(self, hit, delay, hold):
        """Whether the client waited for the response, and when it was last known to be waiting."""
        last_seen = hit.start
        hang_up = select.poll()
        hang_up.register(self.connection, select.POLLIN)
        while True:
            now = time.monotonic()
            if hang_up.poll(0):
                return False, last_seen
            last_seen = now
            remaining = hit.start + delay - now
            if remaining <= 0 and (hold is None or hold.is_set()):
                return True, last_seen
            time.sleep(remaining if 0 < remaining < 0.01 else 0.01)

    def log_message(self, format, *args):
        """The record is the log."""


def _bytes(value):
    return value if isinstance(value, bytes) else str(value).encode()
