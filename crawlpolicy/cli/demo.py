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


def demo() -> None:
    """Serve a small bundled site on this machine, crawl it, and show its map."""
    from crawlpolicy.demo.site import serve

    with serve() as site, TemporaryDirectory() as folder:
        environment = {
            **os.environ,
            "CRAWLPOLICY_DB": f"sqlite:///{Path(folder, 'store.db')}",
            "SCRAPY_SETTINGS_MODULE": SETTINGS_MODULE,
            "no_proxy": "*",
        }
        _show(f"scrapy crawl site -a policy=policies/prod.yaml -a site={site}", environment)
        _show(f"crawlpolicy map prod:{site}", environment)
    print("\nNow a site of your own: crawlpolicy init https://example.com")


def _show(command: str, environment: Mapping[str, str]) -> None:
    print(f"\n$ {command}", flush=True)
    words = [sys.executable, "-m", *shlex.split(command)]
    if code := subprocess.run(words, env=environment, check=False).returncode:
        raise typer.Exit(code)


COMMANDS: Commands = {"demo": demo}
