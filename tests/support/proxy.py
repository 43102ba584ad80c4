"""An HTTP and SOCKS5 proxy that wants a password, and leads only to the sites that it was given."""

import select
import socket
import socketserver
import threading
from base64 import b64encode
from contextlib import suppress
from http.client import parse_headers
from urllib.parse import urlsplit

from tests.support.server import Reply


class Proxy(socketserver.ThreadingTCPServer):
    """`sites` maps a host name to its Site. `asked` has each request's method and host name."""

    daemon_threads = True

    def __init__(self, sites, user, password, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        self.sites = sites
        self.token = b64encode(f"{user}:{password}".encode()).decode()
        self.port = self.server_address[1]
        self.asked = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    """Serves one connection to the proxy."""

    def handle(self):
        with suppress(OSError):
            if self.rfile.peek(1)[:1] == b"\5":
                self._socks()
            elif line := self.rfile.readline().decode():
                self._respond(*line.split()[:2], parse_headers(self.rfile))

    def _socks(self):
        read, write = self.rfile.read, self.wfile.write
        if 2 not in read(read(2)[1]):
            write(b"\5\xff")
            return
        write(b"\5\2")
        user, password = read(read(2)[1]), read(read(1)[0])
        if b64encode(user + b":" + password).decode() != self.server.token:
            write(b"\1\1")
            return
        write(b"\1\0")
        name = read(read(5)[4] + 2)[:-2].decode()
        self.server.asked.append(("SOCKS", name))
        site = self.server.sites.get(name)
        write(bytes([5, 0 if site else 4, 0, 1, *[0] * 6]))
        if site:
            with socket.create_connection((site.host, site.port)) as upstream:
                _relay(self.connection, upstream)

    def _respond(self, method, target, headers):
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        self.server.asked.append((method, url.hostname))
        site = self.server.sites.get(url.hostname)
        authorised = headers["Proxy-Authorization"] == f"Basic {self.server.token}"
        if not (authorised and site):
            refusal = Reply(status=502 if authorised else 407, headers={"Connection": "close"})
            self.wfile.write(refusal.encode())
            return
        with socket.create_connection((site.host, site.port)) as upstream:
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                _relay(self.connection, upstream)
            else:
                self._forward(f"{method} {url.path} HTTP/1.1", headers, upstream)

    def _forward(self, request_line, headers, upstream):
        del headers["Proxy-Authorization"], headers["Connection"]
        lines = [request_line, *map(": ".join, headers.items()), "Connection: close", "", ""]
        upstream.sendall("\r\n".join(lines).encode())
        with upstream.makefile("rb") as response:
            self.wfile.write(response.readline() + b"Connection: close\r\n" + response.read())


def _relay(one, other):
    while True:
        for source in select.select([one, other], [], [])[0]:
            if not (data := source.recv(65536)):
                return
            (other if source is one else one).sendall(data)
