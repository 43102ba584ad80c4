"""The notices in a run's closing report, one for each topic."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from crawlpolicy.store import bulk
from crawlpolicy.store.tables import notices

MOST_SHOWN = 50


def save_notices(connection: Connection, run_id: int, by_topic: Mapping[str, str]) -> None:
    bulk.upsert(
        connection, notices, ("topic", "message"), by_topic.items(), keep=True, run_id=run_id
    )


def load_notices(connection: Connection, run_id: int, topic: str = "") -> list[str]:
    """Return the notices whose topic starts with `topic`."""
    query = select(notices.c.message).where(notices.c.run_id == run_id).order_by(notices.c.topic)
    query = query.where(notices.c.topic.startswith(topic))
    return list(connection.scalars(query.limit(MOST_SHOWN)))


def remove_notice(connection: Connection, run_id: int, topic: str) -> None:
    connection.execute(notices.delete().filter_by(run_id=run_id, topic=topic))
