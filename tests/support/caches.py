"""Real caches in front of a Site, whose record then shows what they let through."""

from contextlib import closing, contextmanager
from dataclasses import replace
from http.client import HTTPConnection
from itertools import product
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.nginx import serve_folder
from benchmarks.varnish import serve_varnish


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


def varnish(site, vcl=""):
    return serve_varnish(site.host, site.port, vcl)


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
