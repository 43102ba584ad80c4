"""The requests that a sitemap's dates spare a sync: `python -m benchmarks.lastmod`."""

import argparse
import random
import subprocess
import tempfile
from pathlib import Path

from benchmarks.crawlers import CONCURRENCY, run_command
from benchmarks.measure import BenchmarkError, clean_environment
from benchmarks.nginx import Nginx, serve_folder

CHANGED_SHARE = 0.01


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lastmod", description=__doc__)
    parser.add_argument("--pages", type=int, default=10_000)
    pages = range(parser.parse_args().pages)
    chance, count = random.Random(1), round(len(pages) * CHANGED_SHARE)
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        folder, dates = Path(name), dict.fromkeys(pages, "2020-01-01")
        (site := folder / "site").mkdir()
        with serve_folder(site) as server:
            _write(site, list(pages), "first", dates)
            full, _ = _sync(server, folder)
            print(f"full sync: {full:,} requests")
            for edition, dates_move in (("second", True), ("third-and-last", False)):
                edited = chance.sample(pages, count)
                dates |= dict.fromkeys(edited, "2020-02-02") if dates_move else {}
                _write(site, edited, edition, dates)
                requests, is_distrusted = _sync(server, folder)
                found = sum(edition in f.read_text() for f in (folder / "out").rglob("*.md"))
                print(
                    f"{'true' if dates_move else 'unmoved'} dates: {requests:,} requests "
                    f"({requests / full:.1%}), {found} of {count} edits, "
                    f"dates {'distrusted' if is_distrusted else 'trusted'}"
                )


def _write(site: Path, pages: list[int], edition: str, dates: dict[int, str]) -> None:
    for n in pages:
        text = f"<h1>Page {n}</h1><p>This is the {edition} edition of page {n}.</p>"
        (site / f"{n}.html").write_text(f"<title>Page {n}</title><main>{text}</main>")
    entries = (f"<url><loc>/{n}.html</loc><lastmod>{d}</lastmod></url>" for n, d in dates.items())
    (site / "sitemap.xml").write_text(f"<urlset>{''.join(entries)}</urlset>")


def _sync(server: Nginx, folder: Path) -> tuple[int, bool]:
    """Return the requests that nginx saw, and whether the run distrusted the dates."""
    server.forget()
    policy: dict[str, object] = {
        "name": "dated",
        "seeds": [{"kind": "sitemap", "params": {"urls": f"{server.origin}/"}}],
        "filters": [{"kind": "recrawl", "params": {"minimum_delay": "1ms", "lastmod": True}}],
        "impact": [{"site": "*", "concurrency": CONCURRENCY}],
        "sync": {"dir": "out"},
    }
    done = subprocess.run(
        run_command(policy),
        cwd=folder,
        env=clean_environment(),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise BenchmarkError(f"the sync exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return len(server.accesses()), "not trusted" in done.stdout + done.stderr


if __name__ == "__main__":
    main()
