"""The command that shows crawls of the bundled site."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from crawlpolicy.cli.crawling import SETTINGS_MODULE
from crawlpolicy.cli.options import Commands

# The demo's load is tiny, so other work on this machine must not make it wait.
_ANY_LOAD = 10_000


def demo() -> None:
    """Serve a small bundled site on this machine, map it, warm its cache, and search it."""
    from crawlpolicy.demo.site import purge, serve

    with serve() as site, TemporaryDirectory() as folder:
        environment = {
            **os.environ,
            "CRAWLPOLICY_DB": f"sqlite:///{Path(folder, 'store.db')}",
            "SCRAPY_SETTINGS_MODULE": SETTINGS_MODULE,
            "no_proxy": "*",
        }
        _show(f"scrapy crawl site -a policy=policies/prod.yaml -a site={site}", environment)
        _show(f"crawlpolicy map prod:{site}", environment)

        purge(site)
        warm = f"crawlpolicy run policies/warm.yaml -a site={site} -a max_load={_ANY_LOAD}"
        print("\nThe shop's cache is now purged. Warm it: each miss is asked for again, as proof.")
        _show(warm, environment)
        print("\nOnce more: what was warmed is now a hit.")
        _show(warm, environment)

        documents = shlex.quote(f"dir={Path(folder, 'documents')}")
        print("\nLast, keep the shop as Markdown, and ask it a question.")
        _show(f"crawlpolicy run policies/sync.yaml -a site={site} -a {documents}", environment)
        _show(f'crawlpolicy search sync:{site} "Why is my cup bitter?" --limit 2', environment)
    print("\nNow a site of your own: crawlpolicy init https://example.com")


def _show(command: str, environment: Mapping[str, str]) -> None:
    print(f"\n$ {command}", flush=True)
    words = [sys.executable, "-m", *shlex.split(command)]
    # Summaries go to stderr. Merge them in, so that a pipe keeps each under its command.
    done = subprocess.run(words, env=environment, stderr=subprocess.STDOUT, check=False)
    if done.returncode:
        raise typer.Exit(done.returncode)


COMMANDS: Commands = {"demo": demo}
