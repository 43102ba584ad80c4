"""Real caches in front of a Site, whose record then shows what they let through."""

import subprocess
import tempfile
from contextlib import closing, contextmanager
from dataclasses import replace
from http.client import HTTPConnection
from itertools import product
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.nginx import HOST, comes_up, free_port, serve_folder


@contextmanager
def nginx(site, directives="", *, signal=True):
    """Without `signal` it is as silent about hits and misses as nginx is by default."""
    location = f"""
        location / {{
            proxy_pass {site.origin};
            proxy_set_header Host $http_host;
            proxy_cache pages;
            proxy_cache_valid 200 1h;
            {"add_header X-Cache-Status $upstream_cache_status always;" if signal else ""}
            {directives}
        }}"""
    zone = "proxy_cache_path cache keys_zone=pages:1m;"
    with serve_folder(Path("unused"), location, zone) as server:
        yield server.origin


@contextmanager
def varnish(site, vcl=""):
    with tempfile.TemporaryDirectory(prefix="varnish-") as folder:
        port = free_port()
        config, log = Path(folder, "site.vcl"), Path(folder, "log")
        backend = f'backend site {{ .host = "{site.host}"; .port = "{site.port}"; }}'
        config.write_text(f"vcl 4.1;\n{backend}\n{vcl}")
        command = ["varnishd", "-j", "none", "-F", "-n", f"{folder}/work", "-f", config]
        command += ["-a", f"{HOST}:{port}", "-T", "none", "-s", "malloc,16m"]
        command += ["-p", "thread_pool_min=10", "-p", "vsl_space=1m", "-p", "default_ttl=3600"]
        with (
            log.open("wb") as output,
            subprocess.Popen(command, stdout=output, stderr=output) as process,
        ):
            try:
                assert comes_up(process, port), f"Varnish did not start:\n{log.read_text()}"
                yield f"http://{HOST}:{port}"
            finally:
                process.terminate()


def cached(reply):
    """A route that imitates a cache: a miss for each new Cookie header, and hits after it."""
    seen = set()

    def route(hit):
        status = "HIT" if hit.headers["Cookie"] in seen else "MISS"
        seen.add(hit.headers["Cookie"])
        return signalled(reply, status)

    return route


def signalled(reply, status):
    return replace(reply, headers={**reply.headers, "X-Cache-Status": status})


def assert_warm_is_true(project, front, paths, variants=({},)):
    """Visit each page once with each variant's headers: the share of hits is the run's `warm`."""
    hits = []
    for path, headers in product(paths, variants):
        with closing(HTTPConnection(urlsplit(front).netloc, timeout=30)) as visitor:
            visitor.request("GET", path, headers={"Accept-Encoding": "gzip", **headers})
            response = visitor.getresponse()
            response.read()
        is_varnish_hit = " " in response.getheader("X-Varnish", "")
        is_hit = is_varnish_hit or response.getheader("X-Cache-Status") == "HIT"
        hits.append(is_hit and response.status == 200)
    assert project.runs()[0]["warm"] == sum(hits) / len(hits)
    return sum(hits) / len(hits)
