"""The built-in seeds, which say where a crawl starts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

from pydantic import Field

from crawlpolicy.errors import CannotGoOn
from crawlpolicy.policy.base import Many
from crawlpolicy.policy.fields import Limit
from crawlpolicy.policy.sections.labels import LabelMap
from crawlpolicy.policy.seeds import ListingParams, SeedParams, SeedUrl, UrlOrEntry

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
