"""Applies what a run has learnt about traps to its map.

What is learnt is stored beside the budgets, so that it holds after a resume.
"""

from collections import Counter
from collections.abc import Sequence

from crawlpolicy.causes import GROWTH_TOPIC, Cause
from crawlpolicy.content.html.links import Links
from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.crawl.map.traps import remedies
from crawlpolicy.crawl.map.traps.copies import Copies, shape_of
from crawlpolicy.crawl.map.traps.growth import Growth, describe_growth
from crawlpolicy.crawl.map.traps.sessions import SessionIds
from crawlpolicy.scope.parameters import (
    has_parameters,
    parameters_of,
    plain_spelling,
    times_escaped,
    without,
)
from crawlpolicy.scope.verdict import FOUND_ON_A_PAGE
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.budgets import load_used, load_used_under, save_used
from crawlpolicy.store.runs.notices import save_notices
from crawlpolicy.urls import origin_of

MAX_ESCAPINGS = 64

_LEARNT = "trap:learnt:"


class Traps:
    """Learns from the pages that are read, and refuses the links that lead only to copies."""

    def __init__(self, config: CrawlConfig) -> None:
        self._config = config
        self._is_on = config.policy.links.traps
        self._sessions, self._copies, self._growth = SessionIds(), Copies(), Growth()
        self._learnt: dict[str, int] | None = None

    def forget(self) -> None:
        self._learnt = None
        self._growth.report_again()

    def read(self, batch: MapBatch, row: MapRow, links: Links) -> str | None:
        """Learn from a page. If it is a copy, return the reason to refuse its new links."""
        if pattern := self._growth.note(row.url, row.depth):
            seeds = self._config.seeds.listed.urls()
            notice = describe_growth(pattern, row.depth, seeds)
            save_notices(
                batch.connection, batch.run_id, {GROWTH_TOPIC + str(key_of(pattern)): notice}
            )
        if not (self._is_on and links.digest and links.plain):
            return None
        learnt = self._load(batch)
        if has_parameters(row.url) and not self._session_ids(batch, row.url):
            for name in self._sessions.found_on(row.url, links):
                self._learn(
                    batch, _session_key(row.url, name), 1, remedies.session_id(row.url, name)
                )
        shape = shape_of(row.url, links)
        key = f"{_LEARNT}copy:{shape.digest}"
        is_repeated = self._copies.is_repeated(row.url, row.url_id, row.found_on_id, shape)
        if is_repeated and key not in learnt:
            self._learn(batch, key, shape.size, remedies.copy(row.url, links.plain))
        if key in learnt and shape.size >= learnt[key] and _may_refuse(row):
            return f"{Cause.TRAP}: {remedies.copy(row.url, links.plain)}"
        return None

    def refusals(self, batch: MapBatch, rows: Sequence[MapRow]) -> dict[int, str]:
        """Of the URLs that spell one page, the first to leave the queue is fetched.

        It is requested as it was linked, since a site may insist on its session id.
        """
        refused, spellings = {}, []
        for row in rows:
            if not (self._is_on and has_parameters(row.url) and _may_refuse(row)):
                continue
            if times_escaped(row.url) > MAX_ESCAPINGS:
                refused[row.url_id] = f"{Cause.TRAP}: {remedies.growing_query(row.url)}"
            elif found := self._page_of(batch, row.url):
                spellings.append(
                    (row, f"trap:page:{batch.variant_id}:{key_of(found[0])}", found[1])
                )
        if spellings:
            firsts = load_used(batch.connection, batch.run_id, {key for _, key, _ in spellings})
            for row, key, why in spellings:
                # The column has 32 bits.
                short_id = row.url_id % 2**31
                if firsts.setdefault(key, short_id) != short_id:
                    refused[row.url_id] = f"{Cause.TRAP}: {why}"
            save_used(batch.connection, batch.run_id, firsts)
        return refused

    def _page_of(self, batch: MapBatch, url: str) -> tuple[str, str] | None:
        """Return the spelling that a URL shares with its copies, and why it has copies."""
        page, names = url, self._session_ids(batch, url)
        for name in names:
            page = without(page, name)
        if plain := plain_spelling(page):
            return plain, remedies.growing_query(url)
        return (page, remedies.session_id(url, names[0])) if names else None

    def _session_ids(self, batch: MapBatch, url: str) -> list[str]:
        learnt = self._load(batch)
        return [n for n in parameters_of(url) if _session_key(url, n) in learnt] if learnt else []

    def _load(self, batch: MapBatch) -> dict[str, int]:
        if self._learnt is None:
            self._learnt = load_used_under(batch.connection, batch.run_id, _LEARNT)
        return self._learnt

    def _learn(self, batch: MapBatch, key: str, value: int, notice: str) -> None:
        self._load(batch)[key] = value
        save_used(batch.connection, batch.run_id, Counter({key: value}))
        save_notices(batch.connection, batch.run_id, {key: f"{Cause.TRAP}: {notice}"})


def _may_refuse(row: MapRow) -> bool:
    return row.source in FOUND_ON_A_PAGE and not row.in_sitemap


def _session_key(url: str, name: str) -> str:
    return f"{_LEARNT}session:{key_of(f'{origin_of(url)} {name}')}"
