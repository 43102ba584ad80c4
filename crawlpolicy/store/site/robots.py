"""The last robots.txt that each origin gave."""

from sqlalchemy import Connection, bindparam, select

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.tables import robots

_COPY = select(robots.c.body, robots.c.fetched_at).where(robots.c.origin_id == bindparam("id"))


def load_robots(connection: Connection, origin: str) -> tuple[bytes, float] | None:
    """Return the body and when it was fetched."""
    row = connection.execute(_COPY, {"id": key_of(origin)}).first()
    return (row.body, row.fetched_at) if row else None


def save_robots(connection: Connection, origin: str, body: bytes, fetched_at: float) -> None:
    bulk.put(connection, robots, origin_id=key_of(origin), body=body, fetched_at=fetched_at)
