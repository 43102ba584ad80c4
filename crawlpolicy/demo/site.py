"""Serves the demo shop on loopback."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from urllib.parse import urlsplit

from crawlpolicy.demo import pages

HOST = "127.0.0.1"
_HTML = "text/html; charset=utf-8"
_ASSETS = {"/style.css": "text/css", "/teapot.svg": "image/svg+xml"}


@contextmanager
def serve() -> Iterator[str]:
    """Serve the shop on a free port, from a thread. Yields its origin, with no final slash."""
    with _Server((HOST, 0), _Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True)
        thread.start()
        try:
            yield server.origin
        finally:
            server.shutdown()
            thread.join()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    @property
    def origin(self) -> str:
        return f"http://{HOST}:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        if page := pages.PAGES.get(path):
            self._send(HTTPStatus.OK, _HTML, page.html())
        elif target := pages.REDIRECTS.get(path):
            self._send(HTTPStatus.MOVED_PERMANENTLY, _HTML, "", location=target)
        elif path == "/robots.txt":
            self._send(HTTPStatus.OK, "text/plain", pages.robots_txt(self.server.origin))
        elif path == "/sitemap.xml":
            self._send(HTTPStatus.OK, "application/xml", pages.sitemap(self.server.origin))
        elif path in _ASSETS:
            asset = files("crawlpolicy.demo").joinpath(path.lstrip("/"))
            self._send(HTTPStatus.OK, _ASSETS[path], asset.read_text(encoding="utf-8"))
        else:
            self._send(HTTPStatus.NOT_FOUND, _HTML, pages.NOT_FOUND.html())

    def _send(self, status: HTTPStatus, content_type: str, text: str, location: str = "") -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """The terminal belongs to the crawl."""
