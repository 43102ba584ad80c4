"""A run's requests, second by second."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from crawlpolicy.store import bulk
from crawlpolicy.store.tables import samples


@dataclass(frozen=True, slots=True)
class Sample:
    """The request rate and latency of a run during one step of time."""

    at: int
    requests_per_second: float
    latency: float | None
    """The mean time from a request to the end of its response."""


def add_samples(
    connection: Connection, run_id: int, rows: Iterable[tuple[int, int, float]]
) -> None:
    """Each row is a second, its requests, and the sum of their times."""
    bulk.upsert(connection, samples, ("at", "requests", "seconds"), rows, add=True, run_id=run_id)


def trim_samples(connection: Connection, run_id: int, before: float) -> None:
    connection.execute(samples.delete().filter_by(run_id=run_id).where(samples.c.at < int(before)))


def load_samples(connection: Connection, run_id: int, points: int) -> list[Sample]:
    """Return about `points` equal steps at most, including those without a request."""
    ours, at = samples.c.run_id == run_id, samples.c.at
    first, last = connection.execute(select(func.min(at), func.max(at)).where(ours)).one()
    if first is None:
        return []
    step = (last - first) // points + 1
    sums = select(
        ((at - first) // step).label("step_number"),
        func.sum(samples.c.requests).label("requests"),
        func.sum(samples.c.seconds).label("seconds"),
    )
    rows = connection.execute(sums.where(ours).group_by("step_number"))
    found = {row.step_number: (int(row.requests), row.seconds) for row in rows}
    steps = []
    for number in range((last - first) // step + 1):
        requests, seconds = found.get(number, (0, 0.0))
        latency = seconds / requests if requests else None
        steps.append(Sample(first + number * step, requests / step, latency))
    return steps
