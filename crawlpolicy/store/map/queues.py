"""A run's origin queues, and the worker that has each."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from crawlpolicy.store import bulk
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.tables import IS_WAITING, crawl_map, queues


class QueueRow(NamedTuple):
    """An origin queue: the URLs of one origin that fall under the same limits."""

    id: int
    origin: str
    lease: str
    """A host's name, or the site of a shared rule. Queues that share it go to one worker."""


_QUEUE = RowMapper(QueueRow, queues)
_QUEUED = select(crawl_map.c.seq).where(
    IS_WAITING,
    crawl_map.c.queue_id == queues.c.id,
    crawl_map.c.run_id == queues.c.run_id,
    crawl_map.c.variant_id == bindparam("variant_id"),
)
_NEXT_SEQ = _QUEUED.order_by(crawl_map.c.priority, crawl_map.c.seq).limit(1).scalar_subquery()
_WAITING = bulk.gathered(
    _QUEUE.select(_NEXT_SEQ.label("seq"), queues.c.worker_id).where(
        queues.c.run_id == bindparam("run_id"), _QUEUED.exists()
    )
)
_OWNERS = bulk.gathered(
    select(queues.c.id, queues.c.worker_id).where(
        queues.c.run_id == bindparam("run_id"), bulk.among(queues.c.id, "ids")
    )
)
_TAKE = queues.update().where(queues.c.run_id == bindparam("run"), bulk.among(queues.c.id, "ids"))
LEASES_AT_ONCE = 5000


def hold_queues(
    connection: Connection,
    run_id: int,
    ids: Iterable[int],
    me: int,
    worker_ids: Collection[int],
    *,
    may_take: bool = True,
) -> set[int]:
    """Return those of the queues that `me` has. With `may_take`, it gets those that no one has."""
    owners = bulk.fetch(connection, _OWNERS, run_id=run_id, ids=bulk.pack(ids))
    if free := [queue_id for queue_id, owner in owners if may_take and owner not in worker_ids]:
        connection.execute(_TAKE, {"run": run_id, "ids": bulk.pack(free), "worker_id": me})
    return {*free, *(queue_id for queue_id, worker_id in owners if worker_id == me)}


def assign_queues(
    connection: Connection, run_id: int, leases: Iterable[str], worker_id: int | None
) -> None:
    names = list(leases)
    for start in range(0, len(names), LEASES_AT_ONCE):
        chosen = queues.c.lease.in_(names[start : start + LEASES_AT_ONCE])
        connection.execute(
            queues.update().filter_by(run_id=run_id).where(chosen).values(worker_id=worker_id)
        )


def save_queues(connection: Connection, run_id: int, rows: Iterable[QueueRow]) -> None:
    _QUEUE.save(connection, rows, keep=True, run_id=run_id)


def waiting_queues(
    connection: Connection, run_id: int, variant_id: int
) -> list[tuple[QueueRow, int | None]]:
    """Return the queues that have URLs waiting or under way, each with its worker.

    They come in the order in which their next URLs were met.
    """
    rows = bulk.fetch(connection, _WAITING, run_id=run_id, variant_id=variant_id)
    return [(_QUEUE.read(values), worker_id) for _, worker_id, *values in sorted(rows)]


def queue_origins(connection: Connection, run_id: int) -> set[str]:
    return set(connection.scalars(select(queues.c.origin).where(queues.c.run_id == run_id)))
