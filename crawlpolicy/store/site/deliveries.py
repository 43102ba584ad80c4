"""How far along a policy's feed each of its destinations is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from crawlpolicy.store.keys import key_of
from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.site.feed import Feed
from crawlpolicy.store.tables import deliveries


@dataclass(frozen=True, slots=True)
class DeliveryRow:
    """One destination's place in the feed."""

    id: int
    name: str
    cursor: int
    """The last event that it has taken."""
    joined_at: int
    """The feed's last cursor when it was new. It needs none of the removals up to there."""
    is_listed: bool = True
    """Whether the policy still has it. If it comes back, it goes on from its cursor."""
    worker_id: int | None = None
    """The one process that may send to it."""
    error: str | None = None


_ROW = RowMapper(DeliveryRow, deliveries)


def list_destinations(connection: Connection, policy: str, names: Mapping[int, str]) -> None:
    """Record which destinations the policy has, by id."""
    ours = deliveries.update().filter_by(policy_id=key_of(policy))
    connection.execute(ours.values(is_listed=False))
    last = Feed(connection, policy).last_cursor()
    rows = [DeliveryRow(id_, name, 0, last) for id_, name in names.items()]
    _ROW.save(connection, rows, keep=True, policy_id=key_of(policy))
    connection.execute(ours.where(deliveries.c.id.in_(names)).values(is_listed=True))


def load_deliveries(connection: Connection, policy: str) -> dict[int, DeliveryRow]:
    query = _ROW.select().filter_by(policy_id=key_of(policy)).order_by(deliveries.c.name)
    return {row.id: row for row in _ROW.read_all(connection.execute(query))}


def update_delivery(
    connection: Connection, policy: str, id_: int, holder: int | None, /, **values: Any
) -> bool:
    """Change nothing, and return False, unless `holder` is the destination's worker."""
    its_row = deliveries.update().filter_by(policy_id=key_of(policy), id=id_, worker_id=holder)
    return bool(connection.execute(its_row.values(values)).rowcount)
