"""The parameters that the kinds of seed share. The kinds are in `scope/seeds.py`."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated, Self

from pydantic import Discriminator, Field, PrivateAttr, Tag, ValidationInfo, model_validator

from crawlpolicy.policy.base import (
    FilePath,
    LoadContext,
    Many,
    Section,
    WebUrl,
    text_or_mapping,
)
from crawlpolicy.policy.errors import Problem, SectionError
from crawlpolicy.policy.fields import Limit
from crawlpolicy.policy.placeholders import hide_in_url, is_key_parameter, placeholders_in
from crawlpolicy.policy.secrets import looks_secret
from crawlpolicy.policy.seed_urls import NameIndex, SeedUrl, SeedUrls
from crawlpolicy.policy.source.lines import SourceLine
from crawlpolicy.policy.source.url_lists import read_url_list


class UrlEntry(Section):
    """A seed URL with settings of its own."""

    url: WebUrl = Field(description="The URL.")
    follow_links: bool | None = Field(
        default=None, description="Replaces the seed's `follow_links`."
    )
    max_pages: Limit | None = Field(default=None, description="Replaces the seed's `max_pages`.")


class SeedParams(Section):
    """What every kind of seed takes."""

    follow_links: bool = Field(
        default=True, description="Whether to follow the links on its pages."
    )
    max_pages: Limit | None = Field(
        default=None,
        description="The most pages to fetch for each listed URL. A page counts for the first URL "
        "that reached it.",
    )

    @property
    def listed(self) -> Iterable[SeedUrl]:
        """The URLs written in this seed. Their hosts are the seed hosts."""
        return ()


UrlOrEntry = Annotated[
    Annotated[WebUrl, Tag("text")] | Annotated[UrlEntry, Tag("mapping")],
    Discriminator(text_or_mapping),
]


class ListingParams(SeedParams):
    """The parameters of a seed whose URLs are written in the policy or in a file."""

    urls: Many[UrlOrEntry] = Field(
        default=(), description="The URLs to start from. One without a scheme means https."
    )
    file: FilePath | None = Field(
        default=None,
        description="A file of more URLs, relative to the policy: one a line, or CSV with a URL "
        "column.",
    )

    _listed: SeedUrls = PrivateAttr(default_factory=SeedUrls)

    @property
    def listed(self) -> SeedUrls:
        return self._listed

    @model_validator(mode="after")
    def _list_urls(self, info: ValidationInfo) -> Self:
        context, first = LoadContext.of(info), NameIndex()
        seeds = enumerate(chain(self._written(context), self._from_file(context)))
        self._listed = SeedUrls(seed for n, seed in seeds if first.setdefault(seed.url, n) == n)
        if not self._listed:
            raise ValueError('this seed lists no URL; give it "urls" or a "file"')
        return self

    def _written(self, context: LoadContext) -> Iterator[SeedUrl]:
        for index, entry in enumerate(self.urls):
            at = self.where("urls", index)
            line = self._source_line.find("urls", index)
            if isinstance(entry, str):
                yield SeedUrl(
                    _without_secrets(entry, line, context), self.follow_links, self.max_pages, at
                )
            else:
                follow = self.follow_links if entry.follow_links is None else entry.follow_links
                url = _without_secrets(entry.url, line.find("url"), context)
                yield SeedUrl(url, follow, entry.max_pages or self.max_pages, at)

    def _from_file(self, context: LoadContext) -> Iterator[SeedUrl]:
        if self.file is None:
            return
        try:
            for url, at in read_url_list(context.folder / self.file):
                yield SeedUrl(url, self.follow_links, self.max_pages, at)
        except SectionError:
            raise
        except ValueError as error:
            raise SectionError([Problem(self.where("file"), f"file: {error}")]) from None


def _without_secrets(url: str, line: SourceLine, context: LoadContext) -> str:
    """Put back the placeholder of each secret variable that has filled the URL."""
    found = [
        placeholder
        for name, value in sorted(context.variables, key=lambda used: (-len(used[1]), used[0]))
        if name in line.variables and (looks_secret(name) or is_key_parameter(value, url))
        for placeholder in placeholders_in(url, name, value.strip())
    ]
    context.placeholders.extend(each for each in found if each not in context.placeholders)
    return hide_in_url(url, found)
