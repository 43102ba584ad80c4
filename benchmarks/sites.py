"""Made-up sites of any size, whose pages have 12 kB and 20 links."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.nginx import HOST, Nginx, free_port, serve_folder

SITEMAP_ENTRIES = 50_000
PAGE_BYTES = 12_000

_ONE_PAGE_FOR_ALL = "location /p/ { default_type text/html; try_files /page.html =404; }"
_PARAGRAPH = "<p>Tea is made by pouring hot water over <a href=/p/{}>cured leaves</a>.</p>"


def page(links: list[str]) -> str:
    return "".join(map(_PARAGRAPH.format, links)).ljust(PAGE_BYTES, "x")


@contextmanager
def serve_sitemaps(entries: int, hosts: int = 1) -> Iterator[Nginx]:
    """Serve an index at `/sitemap.xml`. If there are several hosts, they are named `*.test`."""
    with (
        tempfile.TemporaryDirectory(prefix="benchmark-") as name,
        serve_folder(root := Path(name), _ONE_PAGE_FOR_ALL) as server,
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


@contextmanager
def serve_https(folder: Path, pages: int) -> Iterator[tuple[Nginx, int]]:
    """Serve `/p/0` and its links on each `*.hosts.test`. Return the server and its TLS port.

    The certificate's authority is `authority.pem` in the folder. `connections.log` there has each
    request's connection number.
    """
    new = "openssl req -x509 -newkey rsa:2048 -nodes -days 1"
    for arguments in (
        "-subj /CN=authority -keyout authority.key -out authority.pem",
        "-subj /CN=hosts.test -keyout site.key -out site.pem -CA authority.pem -CAkey authority.key"
        " -addext subjectAltName=DNS:*.hosts.test -addext basicConstraints=CA:false",
    ):
        subprocess.run(f"{new} {arguments}".split(), cwd=folder, capture_output=True, check=True)
    (folder / "page.html").write_text(page([str(number % pages) for number in range(20)]))
    port = free_port()
    directives = f"""
        listen {HOST}:{port} ssl; ssl_protocols TLSv1.2 TLSv1.3;
        ssl_certificate {folder}/site.pem; ssl_certificate_key {folder}/site.key;
        access_log access.log json; access_log {folder}/connections.log connection;
        {_ONE_PAGE_FOR_ALL}
    """
    with serve_folder(folder, directives, "log_format connection $connection;") as server:
        yield server, port
