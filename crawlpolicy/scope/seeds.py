"""The built-in seeds, which say where a crawl starts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import Self

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from crawlpolicy.errors import CannotGoOn
from crawlpolicy.policy.base import FilePath, LoadContext, Many, WebUrl, sandboxed_path
from crawlpolicy.policy.errors import Problem, SectionError
from crawlpolicy.policy.fields import Limit
from crawlpolicy.policy.sections.labels import LabelMap
from crawlpolicy.policy.seed_urls import SeedUrl
from crawlpolicy.policy.seeds import ListingParams, SeedParams, UrlOrEntry

# Given labels and a limit, it returns the stored origins that carry all the labels.
FindOrigins = Callable[[LabelMap, int | None], Sequence[str]]


class SeedSource(ABC):
    """A seed that gives each URL its own settings and source line, which `urls()` cannot."""

    @abstractmethod
    def seed_urls(self, find_origins: FindOrigins) -> Iterable[SeedUrl]:
        """Return the URLs to start from."""


class ListingSeed(SeedSource):
    """A seed whose URLs are written in the policy or in a file."""

    def __init__(self, params: ListingParams) -> None:
        self._params = params

    def seed_urls(self, find_origins: FindOrigins) -> Iterable[SeedUrl]:
        return self._params.listed


class StaticList(ListingSeed):
    """The seed whose URLs are pages."""

    class Params(ListingParams):
        """Pages that are listed in the policy or in a file."""


class Sitemap(ListingSeed):
    """The seed whose URLs are sitemaps."""

    class Params(ListingParams):
        """The pages that sitemaps list: XML, indexes, RSS, Atom or text, gzipped or not."""

        urls: Many[UrlOrEntry] = Field(
            default=(),
            description="Sitemaps, sitemap indexes, a robots.txt, or a site's root. A root stands "
            "for the `Sitemap:` lines of its robots.txt, or else `/sitemap.xml`.",
        )
        discover: bool = Field(
            False,
            description="Whether each URL stands for its site's root, and a site without a sitemap "
            "is no fault.",
        )
        limit: Limit | None = Field(default=None, description="The most distinct entries to admit.")
        drop_domain: bool = Field(
            default=False, description="Whether to put every entry on the sitemap's own origin."
        )
        alternates: bool = Field(
            default=False, description="Whether to take each entry's hreflang alternates too."
        )


class LlmsTxt(ListingSeed):
    """The seed whose URLs are llms.txt files."""

    class Params(ListingParams):
        """The pages that llms.txt files link to."""

        urls: Many[UrlOrEntry] = Field(
            default=(),
            description="The files. A URL that ends in `/` stands for the `llms.txt` there.",
        )


class AccessLog(SeedSource):
    """The seed whose pages are those that visitors ask for most."""

    class Params(SeedParams):
        """The most visited pages in a web server's logs: common, combined or JSON lines."""

        file: FilePath = Field(
            description="The log, relative to the policy. It may have wildcards, and be gzipped."
        )
        site: WebUrl = Field(description="The site that the log's paths belong to.")
        top: Limit | None = Field(default=None, description="The most pages to take.")
        follow_links: bool = Field(
            default=False, description="Whether to follow the links on its pages."
        )

        _folder: Path = PrivateAttr(Path())

        @property
        def listed(self) -> tuple[SeedUrl, ...]:
            return (SeedUrl(self.site, self.follow_links, self.max_pages, self.where("site")),)

        def files(self) -> list[Path]:
            """Return the logs as they stand, newest first."""
            pattern = Path(self.file).expanduser()
            names = glob(str(pattern), root_dir=self._folder) or [str(pattern)]  # noqa: PTH207
            changed_at = {}
            for path in filter(Path.is_file, (self._folder / name for name in sorted(names))):
                with suppress(FileNotFoundError):  # It has just been rotated.
                    changed_at[path] = path.stat().st_mtime
            return sorted(changed_at, key=lambda path: -changed_at[path])

        @model_validator(mode="after")
        def _has_files(self, info: ValidationInfo) -> Self:
            self._folder = LoadContext.of(info).folder.absolute()
            if not (files := self.files()):
                problem = f"file: no file matches {self._folder / self.file}"
                raise SectionError([Problem(self.where("file"), problem)])
            for path in files:
                sandboxed_path(str(path), info)
            return self

    def __init__(self, params: Params) -> None:
        self._params = params

    def seed_urls(self, find_origins: FindOrigins) -> Iterable[SeedUrl]:
        return self._params.listed


class HostLabels(SeedSource):
    """The seed that finds its hosts in the store, by their labels."""

    class Params(SeedParams):
        """The home page of each host that carries all these labels."""

        labels: LabelMap = Field(description="The labels.")
        limit: Limit | None = Field(
            default=None, description="The most hosts, in the order of names."
        )

    def __init__(self, params: Params) -> None:
        self._params = params

    def seed_urls(self, find_origins: FindOrigins) -> Iterable[SeedUrl]:
        params = self._params
        origins = find_origins(params.labels, params.limit)
        if not origins:
            wanted = " ".join(f"{key}={value}" for key, value in params.labels.items())
            remedy = '"crawlpolicy labels list" shows what there is'
            raise CannotGoOn(f"{params.where('labels')}: no host has the labels {wanted}; {remedy}")
        return [
            SeedUrl(f"{each}/", params.follow_links, params.max_pages, params.at)
            for each in origins
        ]


class HostLabelsSitemap(HostLabels):
    """The seed that reads the sitemaps of labelled hosts."""

    class Params(HostLabels.Params):
        """The sitemaps of each host that carries all these labels."""
