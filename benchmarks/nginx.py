"""A throw-away nginx on loopback, and its access log. The tests use it too."""

import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HOST = "127.0.0.1"
ECHO_MODULE = "/usr/lib/nginx/modules/ngx_http_echo_module.so"

_CONFIG = """\
{module}
daemon off;
master_process off;  # one process under the caller's user, so it reads what the caller can
pid nginx.pid;
events {{ worker_connections 4096; }}
http {{
    types {{
        text/html html; text/css css; text/plain txt; text/xml xml;
        text/javascript js; image/png png; image/svg+xml svg;
    }}
    default_type application/octet-stream;
    log_format json escape=json
        '{{"target": "$request_uri", "status": $status, "media_type": "$sent_http_content_type",'
        '"host": "$host", "end": $msec, "seconds": $request_time}}';
    access_log access.log json;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    sendfile on;
    keepalive_requests 100000;
    {http}
    server {{
        listen {host}:{port};
        root "{root}";
        {directives}
    }}
}}
"""


@dataclass(frozen=True)
class Access:
    """One line of nginx's access log."""

    target: str
    status: int
    media_type: str
    host: str
    end: float
    seconds: float

    @property
    def start(self) -> float:
        return self.end - self.seconds


@dataclass(frozen=True)
class Nginx:
    """A running nginx on loopback."""

    port: int
    access_log: Path

    @property
    def origin(self) -> str:
        return f"http://{HOST}:{self.port}"

    def accesses(self) -> list[Access]:
        return [Access(**json.loads(line)) for line in self.access_log.read_text().splitlines()]

    def html_pages(self) -> list[str]:
        """The HTML pages that were served, in order, repeats included."""
        return [
            access.target
            for access in self.accesses()
            if access.status == 200 and access.media_type.startswith("text/html")
        ]

    def forget(self) -> None:
        self.access_log.write_text("")


@contextmanager
def serve_folder(
    root: Path, directives: str = "", http: str = "", also_on: Sequence[str] = (), module: str = ""
) -> Iterator[Nginx]:
    """Serve `root` on a free port. `directives` go into the `server` block, `http` above it."""
    with tempfile.TemporaryDirectory(prefix="nginx-") as folder:
        port = free_port()
        config = Path(folder, "nginx.conf")
        directives += "".join(f"listen {address}:{port};" for address in also_on)
        parts = {"directives": directives, "http": http, "root": root}
        loading = f"load_module {module};" if module else ""
        config.write_text(_CONFIG.format(host=HOST, port=port, module=loading, **parts))
        errors = Path(folder, "error.log")
        command = ["nginx", "-p", folder, "-c", str(config), "-e", str(errors)]
        with subprocess.Popen(command) as process:
            try:
                if not comes_up(process, port):
                    raise RuntimeError(f"nginx did not start:\n{errors.read_text()}")
                yield Nginx(port, Path(folder, "access.log"))
            finally:
                process.terminate()


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def comes_up(process: subprocess.Popen[bytes], port: int) -> bool:
    deadline = time.monotonic() + 20
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                return True
        time.sleep(0.02)
    return False
