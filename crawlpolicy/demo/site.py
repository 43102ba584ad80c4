"""Serves the demo shop on loopback, behind its cache."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from urllib.parse import urlsplit

from crawlpolicy.demo import pages
from crawlpolicy.demo.cache import PageCache, ShopResponse

HOST = "127.0.0.1"
_HTML = "text/html; charset=utf-8"
_ASSETS = {"/style.css": "text/css", "/teapot.svg": "image/svg+xml"}


@contextmanager
def serve() -> Iterator[str]:
    """Serve the shop on a free port, from a thread. Yields its origin, with no final slash."""
    with _Server() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True)
        thread.start()
        try:
            yield server.origin
        finally:
            server.shutdown()
            thread.join()


def purge(origin: str) -> None:
    """Empty the cache of the shop that is served at `origin`."""
    with closing(HTTPConnection(urlsplit(origin).netloc, timeout=30)) as connection:
        connection.request("PURGE", "/")
        connection.getresponse().read()


class _Server(ThreadingHTTPServer):
    """The demo shop's HTTP server, on a free loopback port."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__((HOST, 0), _Handler)
        self.cache = PageCache(self._render)

    @property
    def origin(self) -> str:
        return f"http://{HOST}:{self.server_port}"

    def _render(self, target: str) -> ShopResponse:
        path = urlsplit(target).path
        if page := pages.PAGES.get(path):
            headers = {"Set-Cookie": pages.COOKIES[path]} if path in pages.COOKIES else {}
            return ShopResponse(HTTPStatus.OK, _HTML, page.html(), headers)
        if location := pages.REDIRECTS.get(path):
            return ShopResponse(HTTPStatus.MOVED_PERMANENTLY, _HTML, "", {"Location": location})
        if path == "/robots.txt":
            return ShopResponse(HTTPStatus.OK, "text/plain", pages.robots_txt(self.origin))
        if path == "/sitemap.xml":
            return ShopResponse(HTTPStatus.OK, "application/xml", pages.sitemap(self.origin))
        if path in _ASSETS:
            asset = files("crawlpolicy.demo").joinpath(path.lstrip("/"))
            return ShopResponse(HTTPStatus.OK, _ASSETS[path], asset.read_text(encoding="utf-8"))
        return ShopResponse(HTTPStatus.NOT_FOUND, _HTML, pages.NOT_FOUND.html())


class _Handler(BaseHTTPRequestHandler):
    """Serves GET through the cache, and empties the cache on PURGE."""

    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self._send(self.server.cache.get(self.path))

    def do_PURGE(self) -> None:
        self.server.cache.purge()
        self._send(ShopResponse(HTTPStatus.OK, "text/plain", "Purged.\n"))

    def _send(self, response: ShopResponse) -> None:
        body = response.text.encode()
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(body)))
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, so that the terminal shows only the crawl's output."""
