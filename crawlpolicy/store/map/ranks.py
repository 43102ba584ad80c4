"""Each URL's PageRank in a run."""

from collections.abc import Mapping

from sqlalchemy import ColumnElement, Connection, func, select

from crawlpolicy.store import bulk
from crawlpolicy.store.tables import IS_WAITING, crawl_map, ranks

RANK_OF_ROW: ColumnElement[float] = (
    select(ranks.c.rank)
    .where(*(ranks.c[name] == crawl_map.c[name] for name in ("run_id", "variant_id", "url_id")))
    .scalar_subquery()
)

# The pages of an access log have priorities from here up, far below any that a ranker gives.
_FIRST = -2e12
_LAST = -1e12


def top_priority(rank: int) -> float:
    """Return the priority of a log's page. The most visited has rank 0."""
    return _FIRST + rank


def is_top_page(priority: float) -> bool:
    return _FIRST <= priority < _LAST


def save_ranks(
    connection: Connection, run_id: int, variant_id: int, by_url: Mapping[int, float]
) -> None:
    bulk.upsert(
        connection, ranks, ("url_id", "rank"), by_url.items(), run_id=run_id, variant_id=variant_id
    )


def rank_the_queue(connection: Connection, run_id: int, variant_id: int) -> None:
    waiting = crawl_map.update().filter_by(run_id=run_id, variant_id=variant_id).where(IS_WAITING)
    waiting = waiting.where(crawl_map.c.priority >= _LAST)
    connection.execute(waiting.values(priority=-func.coalesce(RANK_OF_ROW, 0.0)))
