"""The store's size over many runs of a site whose links change: `python -m benchmarks.growth`."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from benchmarks.crawlers import CONCURRENCY, run_command
from benchmarks.measure import BenchmarkError, clean_environment
from benchmarks.nginx import serve_folder

KEEP_RUNS = 10
PAGES = 50
LINKS_A_PAGE = 20


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.growth", description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--sync", action="store_true", help="keep documents too")
    options = parser.parse_args()
    if options.runs <= KEEP_RUNS:
        parser.error(f"--runs must be more than {KEEP_RUNS}")
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        folder, sizes = Path(name), {}
        (site := folder / "site").mkdir()
        with serve_folder(site) as server:
            for number in range(1, options.runs + 1):
                _write(site, number)
                server.forget()
                _crawl(server.origin, folder, syncs=options.sync)
                if len(server.accesses()) <= PAGES:
                    raise BenchmarkError(f"run {number} has not requested every page")
                files = (folder / ".crawlpolicy").glob("store.db*")
                sizes[number] = sum(file.stat().st_size for file in files if file.is_file())
                if number % KEEP_RUNS == 0:
                    print(f"after {number} runs: {sizes[number] / 1e6:.2f} MB", flush=True)
    print(f"ratio: {sizes[options.runs] / sizes[KEEP_RUNS]:.2f}")


def _write(site: Path, run: int) -> None:
    """No URL but the home page's comes back. The links to another host are stored, not followed."""
    for old in site.iterdir():
        old.unlink()
    names = [f"run-{run}-page-{n}.html" for n in range(PAGES)]
    (site / "index.html").write_text(_page("Home", names))
    for name in names:
        links = [f"http://partner.invalid/{name}?offer={n}" for n in range(LINKS_A_PAGE)]
        (site / name).write_text(_page(name, links))


def _page(title: str, links: list[str]) -> str:
    anchors = "".join(f'<a href="{link}">more</a>' for link in links)
    text = f"<h1>{title}</h1><p>This is what the site has to say on {title}.</p>"
    return f"<title>{title}</title><main>{text}</main><nav>{anchors}</nav>"


def _crawl(origin: str, folder: Path, *, syncs: bool) -> None:
    policy: dict[str, object] = {
        "name": "changing",
        "seeds": [{"kind": "static_list", "params": {"urls": f"{origin}/"}}],
        "impact": [{"site": "*", "concurrency": CONCURRENCY}],
        **({"sync": {"dir": "out", "max_prune": "100%"}} if syncs else {}),
    }
    done = subprocess.run(
        run_command(policy),
        cwd=folder,
        env={**clean_environment(), "CRAWLPOLICY_KEEP_RUNS": str(KEEP_RUNS)},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise BenchmarkError(f"the crawl exited with {done.returncode}:\n{done.stderr[-2000:]}")


if __name__ == "__main__":
    main()
