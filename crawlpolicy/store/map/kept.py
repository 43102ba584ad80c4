"""The rows of a map whose pages `keep_warm` renews."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, or_

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.site.urls import URL_TEXT, with_url
from crawlpolicy.store.tables import crawl_map


@dataclass(frozen=True, slots=True)
class KeptRow:
    """A visited page in one variant, as its last request left it."""

    url: str
    variant_id: int
    seq: int
    priority: float
    status: str
    cache: str | None
    fetched_at: float | None
    expires_at: float | None


_map = crawl_map.c
_ROW = RowMapper(KeptRow, crawl_map, url=URL_TEXT)
_ROWS = (
    _ROW.select()
    .select_from(with_url(crawl_map, _map.url_id))
    .where(_map.run_id == bindparam("run_id"))
)
_BY_ID = bulk.gathered(
    _ROWS.where(_map.variant_id == bindparam("variant_id"), bulk.among(_map.url_id, "ids"))
)
_SINCE = bulk.gathered(
    _ROWS.where(_map.status == bindparam("status"), _map.seq > bindparam("after"))
    .where(or_(_map.fetched_at.is_(None), _map.fetched_at >= bindparam("since")))
    .order_by(_map.seq)
    .limit(bindparam("size"))
)


def visited_since(
    connection: Connection, run_id: int, status: str, since: float, after: int, size: int
) -> list[KeptRow]:
    """Return the next rows after the one with `seq` `after`, in the order in which they came."""
    where = {"run_id": run_id, "status": status, "since": since, "after": after}
    rows = _ROW.read_all(bulk.fetch(connection, _SINCE, **where, size=size))
    return sorted(rows, key=lambda row: row.seq)


def load_kept(
    connection: Connection, run_id: int, variant_id: int, urls: Iterable[str]
) -> list[KeptRow]:
    ids = bulk.pack(map(key_of, urls))
    return _ROW.read_all(
        bulk.fetch(connection, _BY_ID, run_id=run_id, variant_id=variant_id, ids=ids)
    )


def expire_urls(
    connection: Connection, run_id: int, variant_id: int, urls: Iterable[str], now: float
) -> None:
    """Have these pages count as cold until they are requested again."""
    chosen = crawl_map.update().filter_by(run_id=run_id, variant_id=variant_id)
    chosen = chosen.where(bulk.among(_map.url_id, "ids"))
    connection.execute(chosen.values(expires_at=now), {"ids": bulk.pack(map(key_of, urls))})
