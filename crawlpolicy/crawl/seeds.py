"""A run's seed URLs, and their ids in the store."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from crawlpolicy.policy.addresses import clean_url
from crawlpolicy.policy.kinds import SeedEntry
from crawlpolicy.policy.placeholders import fill
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.seeds import SeedUrl
from crawlpolicy.scope.seeds import AccessLog, HostLabelsSitemap, LlmsTxt, SeedSource, Sitemap
from crawlpolicy.scope.verdict import SEED_SOURCES
from crawlpolicy.store.database import Connection
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.seeds import SeedRow, load_seeds, save_seeds, update_seeds
from crawlpolicy.store.site.labels import origins_with
from crawlpolicy.store.states import Stage


@dataclass(frozen=True, slots=True)
class Seed:
    """One listed URL of a seed entry."""

    id: int
    listed: SeedUrl
    entry: SeedEntry
    first_of_entry: int
    """The id under which the entry's `limit` is counted."""
    is_read: bool

    @property
    def sitemap(self) -> Sitemap.Params | None:
        if isinstance(self.entry.params, HostLabelsSitemap.Params | LlmsTxt.Params):
            return Sitemap.Params.model_construct()
        return self.entry.params if isinstance(self.entry.params, Sitemap.Params) else None

    @property
    def access_log(self) -> AccessLog.Params | None:
        return self.entry.params if isinstance(self.entry.params, AccessLog.Params) else None

    @property
    def is_page(self) -> bool:
        return not (self.sitemap or self.access_log)


def urls_of(entry: SeedEntry, connection: Connection) -> Iterable[SeedUrl]:
    """Return the URLs that a seed entry starts from."""
    seed, params = entry.build(), entry.params
    if isinstance(seed, SeedSource):
        return seed.seed_urls(partial(origins_with, connection))
    return [
        SeedUrl(clean_url(url), params.follow_links, params.max_pages, entry.at)
        for url in seed.urls()
    ]


def stored_name(entry: SeedEntry, url: SeedUrl) -> str:
    """Return the seed's URL, with the file for a log, since one site may have several."""
    params = entry.params
    return f"{url.url} ({params.file})" if isinstance(params, AccessLog.Params) else url.url


def register_seeds(connection: Connection, run_id: int, policy: Policy) -> dict[int, Seed]:
    """Give each of the policy's seed URLs the id that it has in this run, or a new one."""
    rows = {(row.kind, row.url): row for row in load_seeds(connection, run_id)}
    seeds: dict[int, Seed] = {}
    changed = []
    for entry in policy.seeds:
        first = 0
        for url in urls_of(entry, connection):
            settings = (url.follow_links, url.max_pages)
            name = stored_name(entry, url)
            row = rows.get((entry.kind, name))
            # A run of the first release has the URL with its secrets filled in.
            row = row or rows.get((entry.kind, fill(url.url, policy.source.placeholders)))
            if row is None:
                row = SeedRow(run_id, len(rows) + 1, entry.kind, name, *settings)
                changed.append(rows.setdefault((entry.kind, name), row))
            elif row.id in seeds:
                continue
            elif (row.follow_links, row.max_pages) != settings:
                changed.append(replace(row, follow_links=settings[0], max_pages=settings[1]))
            first = first or row.id
            seeds[row.id] = Seed(row.id, url, entry, first, row.stage != Stage.NEW)
    save_seeds(connection, changed)
    return seeds


def blame_seed(batch: MapBatch, row: MapRow, reason: str) -> None:
    """Say why a seed leads nowhere, if the row is the seed itself or where it has moved to."""
    if row.source in SEED_SOURCES:
        update_seeds(batch.connection, batch.run_id, [row.seed_id], reason=reason)
