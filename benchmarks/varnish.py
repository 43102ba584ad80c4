"""A throw-away Varnish on loopback. The tests use it too."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.nginx import HOST, comes_up, free_port


@contextmanager
def serve_varnish(host: str, backend_port: int, vcl: str = "") -> Iterator[str]:
    """Cache a backend on a free port, and yield the cache's origin."""
    with tempfile.TemporaryDirectory(prefix="varnish-") as folder:
        port = free_port()
        config, log = Path(folder, "site.vcl"), Path(folder, "log")
        backend = f'backend site {{ .host = "{host}"; .port = "{backend_port}"; }}'
        config.write_text(f"vcl 4.1;\n{backend}\n{vcl}")
        command = ["varnishd", "-j", "none", "-F", "-n", f"{folder}/work", "-f", str(config)]
        command += ["-a", f"{HOST}:{port}", "-T", "none", "-s", "malloc,16m"]
        command += ["-p", "thread_pool_min=10", "-p", "vsl_space=1m", "-p", "default_ttl=3600"]
        with (
            log.open("wb") as output,
            subprocess.Popen(command, stdout=output, stderr=output) as process,
        ):
            try:
                if not comes_up(process, port):
                    raise RuntimeError(f"Varnish did not start:\n{log.read_text()}")
                yield f"http://{HOST}:{port}"
            finally:
                process.terminate()
