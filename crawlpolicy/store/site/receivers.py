"""What each receiver of `notify` was last told, and whether a process is telling it more."""

import json
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, select

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.tables import receivers


@dataclass(frozen=True, slots=True)
class ReceiverRow:
    """One receiver of one policy."""

    told: frozenset[str] | None = None
    """The troubles that it knows of. None until Apprise has accepted its URL."""
    claimed_until: float = 0.0
    """Until then, a process is sending to it."""


def load_receiver(connection: Connection, policy: str, id_: int) -> ReceiverRow:
    query = select(receivers.c.told, receivers.c.claimed_until)
    row = connection.execute(query.filter_by(policy_id=key_of(policy), id=id_)).first()
    if row is None:
        return ReceiverRow()
    return ReceiverRow(frozenset(json.loads(row.told)) if row.told else None, row.claimed_until)


def claim_receiver(connection: Connection, policy: str, id_: int, until: float) -> None:
    bulk.put(connection, receivers, policy_id=key_of(policy), id=id_, claimed_until=until)


def save_told(connection: Connection, policy: str, id_: int, told: Collection[str]) -> None:
    values = {"told": json.dumps(sorted(told)), "claimed_until": 0.0}
    bulk.put(connection, receivers, policy_id=key_of(policy), id=id_, **values)
