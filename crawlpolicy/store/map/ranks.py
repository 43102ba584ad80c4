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


def save_ranks(
    connection: Connection, run_id: int, variant_id: int, by_url: Mapping[int, float]
) -> None:
    bulk.upsert(
        connection, ranks, ("url_id", "rank"), by_url.items(), run_id=run_id, variant_id=variant_id
    )


def rank_the_queue(connection: Connection, run_id: int, variant_id: int) -> None:
    waiting = crawl_map.update().filter_by(run_id=run_id, variant_id=variant_id).where(IS_WAITING)
    connection.execute(waiting.values(priority=-func.coalesce(RANK_OF_ROW, 0.0)))
