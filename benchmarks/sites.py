"""Made-up sites of any size, whose pages have 12 kB and 20 links."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.nginx import Nginx, serve_folder

SITEMAP_ENTRIES = 50_000
PAGE_BYTES = 12_000

_PARAGRAPH = "<p>Tea is made by pouring hot water over <a href=/p/{}>cured leaves</a>.</p>"


def page(links: list[str]) -> str:
    return "".join(map(_PARAGRAPH.format, links)).ljust(PAGE_BYTES, "x")


@contextmanager
def serve_sitemaps(entries: int, hosts: int = 1) -> Iterator[Nginx]:
    """Serve an index at `/sitemap.xml`. If there are several hosts, they are named `*.test`."""
    one_page_for_all = "location /p/ { default_type text/html; try_files /page.html =404; }"
    with (
        tempfile.TemporaryDirectory(prefix="benchmark-") as name,
        serve_folder(root := Path(name), one_page_for_all) as server,
    ):
        (root / "page.html").write_text(page([str(number) for number in range(20)]))
        origins = [f"http://h{number}.test:{server.port}" for number in range(hosts)]
        origins = origins if hosts > 1 else [server.origin]
        index = ""
        for start in range(0, entries, SITEMAP_ENTRIES):
            numbers = range(start, min(start + SITEMAP_ENTRIES, entries))
            urls = "".join(f"<url><loc>{origins[n % hosts]}/p/{n}</loc></url>" for n in numbers)
            (root / f"sitemap-{start}.xml").write_text(f"<urlset>{urls}</urlset>")
            index += f"<sitemap><loc>{server.origin}/sitemap-{start}.xml</loc></sitemap>"
        (root / "sitemap.xml").write_text(f"<sitemapindex>{index}</sitemapindex>")
        yield server


@contextmanager
def serve_tree(digits: int) -> Iterator[Nginx]:
    """Serve `/p/N` for each N below 10**digits. It links to N0 to N9, and to 0 to 9."""
    top = list("0123456789")
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        Path(name, "branch.html").write_text(page([*top, *(f"@{digit}" for digit in top)]))
        Path(name, "leaf.html").write_text(page(top * 2))
        directives = f"""
            location ~ "^/p/([1-9][0-9]{{0,{digits - 2}}})$" {{
                sub_filter @ $1; sub_filter_once off; try_files /branch.html =404;
            }}
            location /p/ {{ try_files /leaf.html =404; }}
        """
        with serve_folder(Path(name), directives) as server:
            yield server
