"""The blocklist, with the streaks of failures that lead to it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, and_, bindparam, exists, func, or_, select

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.site.urls import URL_TEXT, with_url
from crawlpolicy.store.states import VISITED, Status
from crawlpolicy.store.tables import blocklist, crawl_map, variants

ALL_VARIANTS = 0


@dataclass(frozen=True, slots=True)
class FailureStreak:
    """A URL's failures in a row under one variant. It is blocklisted once `added_at` is set."""

    url_id: int
    variant_id: int
    variant: str | None
    reason: str
    streak: int = 0
    run_id: int | None = None
    added_at: float | None = None
    expires_at: float | None = None


@dataclass(frozen=True, slots=True)
class UrlFailure:
    """A URL that failed, or was uncacheable, under one variant of a run."""

    url_id: int
    variant_id: int
    variant: str
    reason: str
    http_status: int | None
    queue_id: int


_STREAK = RowMapper(FailureStreak, blocklist)
_FAILURE = RowMapper(UrlFailure, crawl_map, variant=variants.c.name)
_entry = blocklist.c
_IN_FORCE = and_(
    _entry.added_at.is_not(None),
    or_(_entry.expires_at.is_(None), _entry.expires_at > bindparam("now")),
)
_BLOCKED = bulk.gathered(
    select(_entry.url_id, _entry.reason).where(
        _entry.policy_id == bindparam("policy_id"),
        bulk.among(_entry.url_id, "ids"),
        or_(_entry.variant_id == ALL_VARIANTS, _entry.variant_id == bindparam("variant_id")),
        _IN_FORCE,
    )
)


def blocked_among(
    connection: Connection, policy: str, variant_id: int, url_ids: Iterable[int], now: float
) -> dict[int, str]:
    """Return the reason for each of these URLs that is blocklisted."""
    owner = {"policy_id": key_of(policy), "variant_id": variant_id}
    return dict(bulk.fetch(connection, _BLOCKED, **owner, ids=bulk.pack(url_ids), now=now))


def variants_blocked(
    connection: Connection, policy: str, url_ids: Iterable[int], now: float
) -> set[tuple[int, int]]:
    """Return the URL's and the variant's id of each entry that these URLs have."""
    query = select(_entry.url_id, _entry.variant_id).filter_by(policy_id=key_of(policy))
    query = query.where(bulk.among(_entry.url_id, "ids"), _IN_FORCE)
    rows = connection.execute(query, {"ids": bulk.pack(url_ids), "now": now})
    return {(row.url_id, row.variant_id) for row in rows}


def load_blocklist(
    connection: Connection, policy: str, now: float, limit: int | None = None
) -> list[tuple[str, FailureStreak]]:
    query = (
        _STREAK.select(URL_TEXT)
        .select_from(with_url(blocklist, _entry.url_id))
        .where(_entry.policy_id == key_of(policy), _IN_FORCE)
        .order_by(_entry.added_at.desc(), URL_TEXT)
        .limit(limit)
    )
    rows = connection.execute(query, {"now": now})
    return [(url, _STREAK.read(values)) for url, *values in rows]


def load_streaks(connection: Connection, policy: str) -> list[FailureStreak]:
    rows = connection.execute(_STREAK.select().filter_by(policy_id=key_of(policy)))
    return _STREAK.read_all(rows)


def save_streaks(connection: Connection, policy: str, streaks: Iterable[FailureStreak]) -> None:
    _STREAK.save(connection, streaks, policy_id=key_of(policy))


def blocked_by_hand(connection: Connection, policy: str) -> frozenset[int]:
    query = select(_entry.url_id).filter_by(policy_id=key_of(policy), variant_id=ALL_VARIANTS)
    return frozenset(url_id for (url_id,) in bulk.fetch(connection, bulk.gathered(query)))


def remove_streaks(
    connection: Connection, policy: str, url_ids: Collection[int] | None, variant_id: int | None
) -> None:
    """Remove these URLs' entries and streaks, or all; with `variant_id`, only that variant's."""
    delete = blocklist.delete().filter_by(policy_id=key_of(policy))
    if variant_id is not None:
        delete = delete.filter_by(variant_id=variant_id)
    if url_ids is None:
        connection.execute(delete)
    else:
        connection.execute(
            delete.where(bulk.among(_entry.url_id, "ids")), {"ids": bulk.pack(url_ids)}
        )


def end_streaks(connection: Connection, policy: str, run_id: int, now: float) -> None:
    """Drop the entries that have expired, and the streaks of URLs that succeeded in this run."""
    row = crawl_map.c
    went_well = exists().where(
        and_(
            row.run_id == run_id, row.url_id == _entry.url_id, row.variant_id == _entry.variant_id
        ),
        row.status.in_((Status.FETCHED, Status.REDIRECTED)),
        or_(row.cache.is_(None), row.cache != "uncacheable"),
    )
    is_over = or_(_entry.expires_at <= now, and_(_entry.added_at.is_(None), went_well))
    connection.execute(blocklist.delete().where(_entry.policy_id == key_of(policy), is_over))


def load_failures(connection: Connection, run_id: int) -> list[UrlFailure]:
    """Return what failed or was uncacheable in a run, on origins that served some page in it."""
    row, other = crawl_map.c, crawl_map.alias().c
    well = select(other.queue_id).where(other.run_id == run_id, other.status == Status.FETCHED)
    query = (
        _FAILURE.select()
        .select_from(crawl_map)
        .join(variants, and_(variants.c.run_id == row.run_id, variants.c.id == row.variant_id))
        .where(row.run_id == run_id, row.queue_id.in_(well))
        .where(
            row.status.in_((Status.FAILED, Status.FETCHED)),
            or_(row.status == Status.FAILED, row.cache == "uncacheable"),
        )
    )
    return _FAILURE.read_all(connection.execute(query))


def count_tried(connection: Connection, run_id: int) -> dict[tuple[int, int], int]:
    """Count a run's visited and blocklisted URLs, by origin's queue and variant."""
    row = crawl_map.c
    query = (
        select(row.queue_id, row.variant_id, func.count())
        .where(row.run_id == run_id, row.status.in_(sorted({*VISITED, Status.BLOCKLISTED})))
        .group_by(row.queue_id, row.variant_id)
    )
    return {(queue, variant): count for queue, variant, count in connection.execute(query)}
