"""For how long each policy's `recrawl` filters need to know when a page was fetched."""

from sqlalchemy import Connection, select

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.tables import recrawl_delays


def save_delays(connection: Connection, policy: str, own: float, anyones: float) -> None:
    bulk.put(
        connection,
        recrawl_delays,
        policy_id=key_of(policy),
        policy=policy,
        own=own,
        anyones=anyones,
    )


def load_delays(connection: Connection) -> dict[str, float]:
    """Return the seconds for each policy's pages. One with `scope: global` needs everybody's."""
    rows = connection.execute(select(recrawl_delays)).all()
    anyones = max((row.anyones for row in rows), default=0.0)
    return {row.policy: max(row.own, anyones) for row in rows}
