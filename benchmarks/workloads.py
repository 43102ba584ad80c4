"""The sites that are crawled, and by whom. To add one, add a line to WORKLOADS."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.crawlers import LINK_FOLLOWERS, SITEMAP_READERS, SYNCERS, Crawler
from benchmarks.nginx import Nginx, serve_folder
from benchmarks.sites import serve_sitemaps


@dataclass(frozen=True)
class Manual:
    """A documentation site that a Debian package installs."""

    name: str
    root: Path
    debian_package: str


@dataclass(frozen=True)
class Workload:
    """A site, and the crawlers that are compared on it."""

    name: str
    serve: Callable[[], AbstractContextManager[Nginx]]
    crawlers: Sequence[Crawler]
    is_repeated: bool = False
    """The timed crawl is the second in its folder, and each page must be answered with 304."""


MANUALS = (
    Manual("python-docs", Path("/usr/share/doc/python3.11/html"), "python3.11-doc"),
    Manual("postgresql-docs", Path("/usr/share/doc/postgresql-doc-15/html"), "postgresql-doc-15"),
)
WORKLOADS = (
    *(Workload(each.name, partial(serve_folder, each.root), LINK_FOLLOWERS) for each in MANUALS),
    Workload("sitemap", partial(serve_sitemaps, 5000), SITEMAP_READERS),
    Workload("first-sync", partial(serve_folder, MANUALS[1].root), SYNCERS),
    Workload(
        "repeated-sync", partial(serve_folder, MANUALS[1].root), SYNCERS[:1], is_repeated=True
    ),
)
