"""How much of each budget a run has used."""

from collections import Counter
from collections.abc import Collection

from sqlalchemy import Connection, bindparam, select

from crawlpolicy.store import bulk
from crawlpolicy.store.tables import budgets, crawl_map

_USED = select(budgets.c.name, budgets.c.used).where(
    budgets.c.run_id == bindparam("run_id"), budgets.c.name.in_(bindparam("names", expanding=True))
)


def load_used(connection: Connection, run_id: int, names: Collection[str]) -> Counter[str]:
    rows = connection.execute(_USED, {"run_id": run_id, "names": list(names)})
    return Counter({row.name: row.used for row in rows})


def load_used_under(connection: Connection, run_id: int, prefix: str) -> dict[str, int]:
    query = select(budgets.c.name, budgets.c.used).filter_by(run_id=run_id)
    rows = connection.execute(query.where(budgets.c.name.startswith(prefix)))
    return {row.name: row.used for row in rows}


def save_used(connection: Connection, run_id: int, used: Counter[str]) -> None:
    bulk.upsert(connection, budgets, ("name", "used"), used.items(), run_id=run_id)


def add_used(connection: Connection, run_id: int, more: Counter[str]) -> None:
    rows = sorted(more.items())
    bulk.upsert(connection, budgets, ("name", "used"), rows, add=True, run_id=run_id)


def clear_charges(connection: Connection, run_id: int, *, keep_prefix: str) -> None:
    counted = budgets.delete().filter_by(run_id=run_id)
    connection.execute(counted.where(~budgets.c.name.startswith(keep_prefix)))
    connection.execute(
        crawl_map.update().filter_by(run_id=run_id, charged=True).values(charged=False)
    )
