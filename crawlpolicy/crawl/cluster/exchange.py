"""One round of taking and giving back gates. It runs in an exclusive transaction."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from crawlpolicy.crawl.cluster.liveness import Deposed, Liveness
from crawlpolicy.store.database import Connection
from crawlpolicy.store.runs.lease_waiters import add_wishes, load_wishes, withdraw_wishes
from crawlpolicy.store.runs.leases import GateRow, load_gates, save_gates
from crawlpolicy.store.runs.workers import load_workers


@dataclass(frozen=True, slots=True)
class Round:
    taken: list[GateRow]
    """As they were left. One that still names a worker was not given back."""
    asked_for: set[str]
    """The gates that other workers wait for."""


def deal(
    connection: Connection,
    me: int,
    liveness: Liveness,
    states: Sequence[GateRow],
    wanted: Collection[str],
) -> Round:
    """Save the states of our gates, and take those of the wanted that are ours by turn."""
    workers = {worker.id: worker for worker in load_workers(connection)}
    if me not in workers:
        raise Deposed
    save_gates(connection, states)
    wishes = load_wishes(connection)
    rows = load_gates(connection, wanted) if wanted else {}

    def is_there(worker_id: int | None) -> bool:
        if (
            worker_id in workers
            and worker_id != me
            and liveness.remove_if_gone(connection, workers[worker_id])
        ):
            del workers[worker_id]
        return worker_id in workers

    taken, waiting = [], set()
    for name in wanted:
        row = rows.get(name, GateRow(name))
        line = (row.worker_id, *(worker_id for _, worker_id in wishes.get(name, ())))
        if next(filter(is_there, line), me) == me:
            taken.append(row)
        else:
            waiting.add(name)
    save_gates(connection, (row._replace(worker_id=me) for row in taken))
    wished = {name for name, line in wishes.items() if any(each == me for _, each in line)}
    withdraw_wishes(connection, me, wished - waiting)
    last_place = max((line[-1][0] for line in wishes.values()), default=0)
    add_wishes(connection, me, last_place + 1, waiting - wished)
    others = workers.keys() - {me}
    return Round(
        taken, {name for name, line in wishes.items() if any(w in others for _, w in line)}
    )
