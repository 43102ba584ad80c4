"""The date that a sitemap gave each page when the page was last fetched."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, and_, bindparam, select

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.site.urls import load_urls
from crawlpolicy.store.tables import crawl_map, page_dates


@dataclass(slots=True)
class PageDate:
    """What one page's sitemap entry said."""

    url_id: int
    lastmod: str | None
    """As `MapRow.lastmod`."""
    checked_at: float = 0.0
    """The start of the run that last fetched the page, if known."""
    body_hash: int | None = None
    is_wrong: bool = False
    """Whether the page has changed under this date."""


_date, _map = page_dates.c, crawl_map.c
_DATE = RowMapper(PageDate, page_dates)
_OURS = (_date.policy_id == bindparam("policy_id"), _date.variant_id == bindparam("variant_id"))
_BY_ID = bulk.gathered(_DATE.select().where(*_OURS, bulk.among(_date.url_id, "ids")))
_STILL_LISTED = and_(
    _map.run_id == bindparam("run_id"),
    _map.variant_id == _date.variant_id,
    _map.url_id == _date.url_id,
    _map.lastmod == _date.lastmod,
)
_WRONG = bulk.gathered(
    select(_date.url_id).where(*_OURS, _date.is_wrong, select(1).where(_STILL_LISTED).exists())
)


class PageDates:
    """The dates of one policy's pages under one variant, within one transaction."""

    def __init__(self, connection: Connection, policy: str, variant_id: int) -> None:
        self._connection = connection
        self._policy_id = key_of(policy)
        self._variant_id = variant_id

    def load(self, url_ids: Iterable[int]) -> dict[int, PageDate]:
        rows = bulk.fetch(self._connection, _BY_ID, ids=bulk.pack(url_ids), **self._owner())
        return {row.url_id: row for row in _DATE.read_all(rows)}

    def save(self, rows: Iterable[PageDate]) -> None:
        _DATE.save(self._connection, rows, policy_id=self._policy_id, variant_id=self._variant_id)

    def wrongly_dated(self, run_id: int) -> list[str]:
        """Return the URLs that a run's sitemaps list with a date that is known to be wrong."""
        rows = bulk.fetch(self._connection, _WRONG, run_id=run_id, **self._owner())
        return sorted(load_urls(self._connection, {url_id for (url_id,) in rows}).values())

    def _owner(self) -> dict[str, int]:
        return {"policy_id": self._policy_id, "variant_id": self._variant_id}
