"""What the warm share needs to know of a map, beyond its status counts."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, and_, func, or_, select

from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.site.urls import URL_TEXT, with_url
from crawlpolicy.store.states import Status
from crawlpolicy.store.tables import crawl_map

WARM = ("hit", "warmed")

_row = crawl_map.c
_target = crawl_map.alias().c


@dataclass(frozen=True, slots=True)
class Redirect:
    """A redirect on the map, and how its target stands."""

    variant_id: int
    url_id: int
    is_listed: bool
    redirect_id: int
    status: str
    cache: str | None
    expires_at: float | None


@dataclass(frozen=True, slots=True)
class WarmPage:
    """A page that the map has as warm."""

    url: str
    fetched_at: float


_REDIRECT = RowMapper(
    Redirect,
    crawl_map,
    is_listed=or_(_row.in_sitemap, _row.depth == 0),
    status=_target.status,
    cache=_target.cache,
    expires_at=_target.expires_at,
)
_WARM_PAGE = RowMapper(WarmPage, crawl_map, url=URL_TEXT)


def count_expired(connection: Connection, run_id: int, now: float) -> Counter[tuple[int, str]]:
    """Count the pages whose lifetime is over, by variant and cache status."""
    query = (
        select(_row.variant_id, _row.cache, func.count())
        .where(_row.run_id == run_id, _row.expires_at <= now)
        .group_by(_row.variant_id, _row.cache)
    )
    return Counter({(variant, cache): n for variant, cache, n in connection.execute(query)})


def count_with_reason(
    connection: Connection, run_id: int, status: Status, start: str
) -> Counter[int]:
    """Count the rows of a status whose reason starts so, by variant."""
    query = (
        select(_row.variant_id, func.count())
        .where(_row.run_id == run_id, _row.status == status)
        .where(_row.reason.startswith(start, autoescape=True))
        .group_by(_row.variant_id)
    )
    return Counter(dict(connection.execute(query).all()))


def load_uncacheable(connection: Connection, run_id: int) -> list[tuple[int, int, str]]:
    """Return the variant, the URL's id and the reason of each uncacheable page."""
    query = select(_row.variant_id, _row.url_id, _row.reason)
    rows = connection.execute(query.where(_row.run_id == run_id, _row.cache == "uncacheable"))
    return [(variant_id, url_id, reason) for variant_id, url_id, reason in rows]


def load_redirects(connection: Connection, run_id: int) -> list[Redirect]:
    query = _REDIRECT.select().where(
        and_(_row.run_id == run_id, _row.status == Status.REDIRECTED),
        and_(_target.run_id == run_id, _target.variant_id == _row.variant_id),
        _target.url_id == _row.redirect_id,
    )
    return _REDIRECT.read_all(connection.execute(query))


def sample_warm_pages(
    connection: Connection, run_id: int, variant_id: int, size: int
) -> list[WarmPage]:
    """Return warm pages from all over a variant's map: ids are hashes, so their order is random."""
    query = (
        _WARM_PAGE.select()
        .select_from(with_url(crawl_map, _row.url_id))
        .where(_row.run_id == run_id, _row.variant_id == variant_id, _row.cache.in_(WARM))
        .order_by(_row.url_id)
        .limit(size)
    )
    return _WARM_PAGE.read_all(connection.execute(query))


def expire_pages(
    connection: Connection, run_id: int, variant_ids: Collection[int], now: float
) -> None:
    """End the lifetime of all that these variants have cached. No status count changes."""
    cached = and_(_row.variant_id.in_(variant_ids), _row.cache.in_((*WARM, "miss")))
    connection.execute(
        crawl_map.update().where(_row.run_id == run_id, cached).values(expires_at=now)
    )
