"""Lanes: the queues that a run's waiting URLs stand in."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, exists, select

from crawlpolicy.store import bulk
from crawlpolicy.store.tables import IS_WAITING, crawl_map, lanes


@dataclass(frozen=True, slots=True)
class LaneRow:
    """The URLs of one origin that meet the same limits, so that none holds up another."""

    id: int
    origin: str
    block: str


_WAITING = bulk.gathered(
    select(lanes.c.id, lanes.c.origin, lanes.c.block).where(
        lanes.c.run_id == bindparam("run_id"),
        exists().where(
            IS_WAITING,
            crawl_map.c.lane_id == lanes.c.id,
            crawl_map.c.run_id == lanes.c.run_id,
            crawl_map.c.variant_id == bindparam("variant_id"),
        ),
    )
)


def save_lanes(connection: Connection, run_id: int, rows: Iterable[LaneRow]) -> None:
    values = ((run_id, lane.id, lane.origin, lane.block) for lane in rows)
    bulk.upsert(connection, lanes, values, keep=True)


def waiting_lanes(connection: Connection, run_id: int, variant_id: int) -> list[LaneRow]:
    rows = bulk.fetch(connection, _WAITING, run_id=run_id, variant_id=variant_id)
    return [LaneRow(*values) for values in rows]


def lane_origins(connection: Connection, run_id: int) -> set[str]:
    return set(connection.scalars(select(lanes.c.origin).where(lanes.c.run_id == run_id)))
