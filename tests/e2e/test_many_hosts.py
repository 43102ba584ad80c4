"""A crawl of more hosts than connections are kept for."""

from pathlib import Path
from threading import Event

from crawlpolicy.wire.pool import MOST_IDLE
from tests.support import chain, kind, page


def test_idle_connections_are_closed_before_they_pile_up(serve, project):
    site, gate = serve(chain("/")), Event()
    last = serve({"/": page(hold=gate)}, host="127.0.0.2")
    project.hosts = {f"h{n}.test": site.host for n in range(MOST_IDLE + 150)}
    urls = [f"http://{name}:{site.port}/" for name in project.hosts]
    project.policy(kind("static_list", urls=[*urls, last.url()]), fetch={"concurrency": 8})

    crawl = project.start_crawl().wait_until(lambda: len(site.pages()) == len(urls))
    descriptors = len(list(Path(f"/proc/{crawl.pid}/fd").iterdir()))
    gate.set()
    crawl.wait()
    assert descriptors < MOST_IDLE + 60
