"""A run's seeds, one for each listed URL, and how far each has come."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, and_, bindparam, func, select

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.states import Stage
from crawlpolicy.store.tables import seed_progress, seeds, sitemaps_read


@dataclass(slots=True)
class SeedRow:
    """One URL that a seed lists, and the stage that loading it has reached."""

    run_id: int
    id: int
    kind: str
    url: str
    follow_links: bool
    max_pages: int | None
    stage: str = Stage.NEW
    reason: str | None = None
    limit_reached: bool = False


_SEED = RowMapper(SeedRow, seeds)
_SEEDS_AT_ONCE = 5000
_OF_RUN = _SEED.select().where(seeds.c.run_id == bindparam("run_id"))
_NEXT = bulk.gathered(
    _OF_RUN.where(seeds.c.id > bindparam("after")).order_by(seeds.c.id).limit(_SEEDS_AT_ONCE)
)
_FAILED = bulk.gathered(_OF_RUN.where(seeds.c.reason.is_not(None)))


def load_seeds(connection: Connection, run_id: int) -> Iterator[SeedRow]:
    """Yield the seeds by id. A list file may have given millions."""
    after = 0
    while values := bulk.fetch(connection, _NEXT, run_id=run_id, after=after):
        rows = sorted(_SEED.read_all(values), key=attrgetter("id"))
        yield from rows
        after = rows[-1].id


def failed_seeds(connection: Connection, run_id: int) -> list[SeedRow]:
    """Return the seeds that have a reason, by id."""
    rows = _SEED.read_all(bulk.fetch(connection, _FAILED, run_id=run_id))
    return sorted(rows, key=attrgetter("id"))


def save_seeds(connection: Connection, rows: Iterable[SeedRow]) -> None:
    _SEED.save(connection, rows)


def update_seeds(connection: Connection, run_id: int, ids: Iterable[int], **values: Any) -> None:
    chosen = seeds.update().where(seeds.c.run_id == run_id, bulk.among(seeds.c.id, "ids"))
    connection.execute(chosen.values(values), {"ids": bulk.pack(ids)})


def count_pages(
    connection: Connection, run_id: int, visited: Counter[int], queued: Counter[int]
) -> None:
    moved = (id_ for id_ in visited.keys() | queued.keys() if visited[id_] or queued[id_])
    rows = ((id_, visited[id_], queued[id_]) for id_ in sorted(moved))
    bulk.upsert(
        connection, seed_progress, ("seed_id", "visited", "queued"), rows, add=True, run_id=run_id
    )


def seeds_with_progress(
    connection: Connection, run_id: int, limit: int | None = None
) -> list[tuple[SeedRow, int, int]]:
    """Return each seed with its visited and its queued pages. Those that failed come first."""
    progress = seed_progress.c
    same_seed = and_(progress.run_id == seeds.c.run_id, progress.seed_id == seeds.c.id)
    query = (
        _SEED.select(func.coalesce(progress.visited, 0), func.coalesce(progress.queued, 0))
        .select_from(seeds)
        .outerjoin(seed_progress, same_seed)
        .where(seeds.c.run_id == run_id)
        .order_by(seeds.c.id)
        .limit(limit)
    )
    kinds = (seeds.c.reason.is_not(None), seeds.c.reason.is_(None))
    rows = [row for kind in kinds for row in connection.execute(query.where(kind)).all()]
    return [(_SEED.read(values), visited, queued) for visited, queued, *values in rows[:limit]]


def count_failed_seeds(connection: Connection, run_id: int) -> int:
    query = select(func.count()).where(seeds.c.run_id == run_id, seeds.c.reason.is_not(None))
    return connection.execute(query).scalar_one()


def mark_sitemap_read(connection: Connection, run_id: int, url: str) -> None:
    bulk.upsert(connection, sitemaps_read, ("url_id",), [(key_of(url),)], run_id=run_id)


def is_sitemap_read(connection: Connection, run_id: int, url: str) -> bool:
    query = select(sitemaps_read).filter_by(run_id=run_id, url_id=key_of(url))
    return connection.execute(query).first() is not None


def unread_seeds(connection: Connection, run_id: int) -> None:
    """Mark every seed and sitemap as unread, so that the run loads them again."""
    connection.execute(sitemaps_read.delete().filter_by(run_id=run_id))
    connection.execute(
        seeds.update()
        .filter_by(run_id=run_id)
        .values(stage=Stage.NEW, reason=None, limit_reached=False)
    )
