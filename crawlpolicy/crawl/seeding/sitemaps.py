"""Reading one seed's sitemaps into the map."""

import asyncio
import logging
from collections.abc import Iterator
from functools import partial
from itertools import islice

from crawlpolicy.content.sitemaps.llms_txt import FILE_NAME, read_llms_txt
from crawlpolicy.content.sitemaps.parser import ChildSitemap, Finding, PageEntry, read_sitemap
from crawlpolicy.crawl.frontier.writer import BatchWriter
from crawlpolicy.crawl.map.admission import Admission, Discovery
from crawlpolicy.crawl.seeding.batch_size import BatchSize
from crawlpolicy.crawl.seeds import Seed
from crawlpolicy.fetch.client import (
    FetchError,
    FetchResult,
    RequestKind,
    get_following,
    require_success,
    with_retries,
)
from crawlpolicy.fetch.services import Services
from crawlpolicy.scope.seeds import LlmsTxt, Sitemap
from crawlpolicy.scope.verdict import Source
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.budgets import load_used, save_used
from crawlpolicy.store.map.seeds import is_sitemap_read, mark_sitemap_read, update_seeds
from crawlpolicy.store.site.urls import save_urls
from crawlpolicy.urls import is_web, origin_of, resolve, split_origin

logger = logging.getLogger(__name__)

CHARACTERS_AT_ONCE = 2_000_000
ENTRY_COUNTER = "sitemap:"
MAX_NESTING = 5
MAX_SITEMAPS = 50_000


class SitemapReader:
    """Fetches one seed's sitemaps and their indexes, and admits their entries."""

    def __init__(
        self,
        seed: Seed,
        params: Sitemap.Params,
        writer: BatchWriter,
        admission: Admission,
        services: Services,
        *,
        dates: bool,
    ) -> None:
        self.problems: list[str] = []
        """Why each sitemap that gave nothing gave nothing."""
        self._seed = seed
        self._params = params
        self._dates = dates
        self._is_llms_txt = isinstance(seed.entry.params, LlmsTxt.Params)
        self._writer = writer
        self._admission = admission
        self._client = services.client
        self._robots = services.robots
        self._secrets = services.identity.secrets
        self._retries = services.policy.fetch.retries
        self._seen: set[str] = set()
        self._guess: str | None = None
        self._is_full = False
        self._batch_size = BatchSize()

    async def read(self) -> None:
        for url in await self._first_sitemaps():
            await self._read(url, 0)

    async def _first_sitemaps(self) -> list[str]:
        url = self._seed.listed.url
        if self._is_llms_txt:
            return [url + FILE_NAME if url.endswith("/") else url]
        origin, path = split_origin(url)
        if path not in ("/", "/robots.txt") and not self._params.discover:
            return [url]
        rules = (await self._robots.fresh_entry(origin)).rules
        if isinstance(rules, str):
            self.problems.append(rules)
            return []
        named = [resolve(line, f"{origin}/robots.txt") for line in rules.sitemaps]
        if found := [self._with_origin(each, url) for each in named if each and is_web(each)]:
            return list(self._secrets.hide(tuple(found), origin))
        if self._params.discover:
            self._guess = f"{origin}/sitemap.xml"
        return [f"{origin}/sitemap.xml"]

    async def _read(self, url: str, nesting: int) -> None:
        if url in self._seen or self._is_full:
            return
        if nesting > MAX_NESTING or len(self._seen) >= MAX_SITEMAPS:
            self._is_full = len(self._seen) >= MAX_SITEMAPS
            limit = f"{MAX_SITEMAPS:,} sitemaps" if self._is_full else f"{MAX_NESTING} indexes deep"
            self._fail(url, f"it is past the limit of {limit}")
            return
        self._seen.add(url)
        transact = self._writer.transact
        if await transact(lambda batch: is_sitemap_read(batch.connection, batch.run_id, url)):
            return
        try:
            children = await self._take_entries(url, await self._fetch(url))
        except FetchError as error:
            self._fail(url, str(error))
            return
        if not children:
            await transact(lambda batch: mark_sitemap_read(batch.connection, batch.run_id, url))
        for child in children:
            await self._read(child, nesting + 1)

    async def _fetch(self, url: str) -> FetchResult:
        async def once() -> FetchResult:
            return require_success(await get_following(self._client, url, RequestKind.SITEMAP))

        return await with_retries(once, self._retries)

    async def _take_entries(self, url: str, result: FetchResult) -> list[str]:
        """Admit a sitemap's pages, and return the sitemaps that it lists."""
        self._seen.add(result.url)
        if self._is_llms_txt:
            findings = read_llms_txt(result.body, result.url)
        else:
            findings = read_sitemap(
                result.body, result.url, alternates=self._params.alternates, dates=self._dates
            )
        children = []
        next_chunk = partial(self._next_chunk, findings)
        chunk = await asyncio.to_thread(next_chunk)
        while chunk and not self._is_full:
            pages, dates = [], []
            for finding in chunk:
                if isinstance(finding, PageEntry):
                    pages.append(self._with_origin(finding.url, result.url))
                    dates.append(finding.lastmod)
                elif isinstance(finding, ChildSitemap):
                    children.append(self._with_origin(finding.url, result.url))
                elif finding.fatal:
                    raise FetchError(finding.message, transient=False)
                else:
                    logger.warning("sitemap %s: %s", url, finding.message)
            admit = partial(self._admit, url, self._secrets.hide(tuple(pages), result.url), dates)
            with self._batch_size.timing(len(pages)):
                # The database writes without the GIL, so the next entries are parsed meanwhile.
                parsing = asyncio.to_thread(next_chunk)
                _, chunk = await asyncio.gather(self._writer.transact(admit), parsing)
        return list(self._secrets.hide(tuple(children), result.url))

    def _next_chunk(self, findings: Iterator[Finding]) -> list[Finding]:
        chunk, room = [], CHARACTERS_AT_ONCE
        for finding in islice(findings, self._batch_size.size):
            chunk.append(finding)
            if isinstance(finding, PageEntry) and (room := room - len(finding.url)) < 0:
                break
        return chunk

    def _admit(
        self, sitemap: str, urls: tuple[str, ...], dates: list[str], batch: MapBatch
    ) -> None:
        seed, limit = self._seed, self._params.limit
        save_urls(batch.connection, {key_of(sitemap): sitemap})
        way = (Source.SITEMAP, 0, seed.id, seed.listed.follow_links, key_of(sitemap))
        discoveries = [Discovery(url, *way) for url in urls]
        if limit is None:
            for row in self._admit_dated(batch, discoveries, dates):
                row.in_sitemap = True
            return
        name = f"{ENTRY_COUNTER}{seed.first_of_entry}"
        used = load_used(batch.connection, batch.run_id, [name])
        while discoveries and (room := limit - used[name]) > 0:
            for row in self._admit_dated(batch, discoveries[:room], dates[:room]):
                if row.admitted and not row.in_sitemap:
                    row.in_sitemap = True
                    used[name] += 1
            discoveries, dates = discoveries[room:], dates[room:]
        save_used(batch.connection, batch.run_id, used)
        if used[name] >= limit:
            self._is_full = True
            update_seeds(batch.connection, batch.run_id, [seed.id], limit_reached=True)

    def _admit_dated(
        self, batch: MapBatch, discoveries: list[Discovery], dates: list[str]
    ) -> list[MapRow]:
        rows = self._admission.admit(batch, discoveries)
        if self._dates:
            for row, date in zip(rows, dates, strict=True):
                row.lastmod = max(row.lastmod or "", date)
        return rows

    def _with_origin(self, url: str, sitemap: str) -> str:
        if self._params.drop_domain and is_web(url):
            return origin_of(sitemap) + split_origin(url)[1]
        return url

    def _fail(self, url: str, reason: str) -> None:
        if url == self._guess:
            logger.info("no sitemap at %s (%s)", url, reason)
        else:
            name = url if self._is_llms_txt else f"sitemap {url}"
            self.problems.append(f"{name} was not read ({reason})")
            logger.warning("%s", self.problems[-1])
