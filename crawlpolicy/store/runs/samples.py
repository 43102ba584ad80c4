"""A run's requests, second by second."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from crawlpolicy.store import bulk
from crawlpolicy.store.tables import samples


@dataclass(frozen=True, slots=True)
class Sample:
    at: int
    requests_per_second: float
    latency: float | None
    """The mean time from a request to the end of its answer."""


def add_samples(
    connection: Connection, run_id: int, rows: Iterable[tuple[int, int, float]]
) -> None:
    """Each row is a second, its requests, and the sum of their times."""
    bulk.upsert(connection, samples, ((run_id, *row) for row in rows), add=True)


def load_samples(connection: Connection, run_id: int, points: int) -> list[Sample]:
    """Return at most about `points` even steps, the silent ones too."""
    ours, at = samples.c.run_id == run_id, samples.c.at
    first, last = connection.execute(select(func.min(at), func.max(at)).where(ours)).one()
    if first is None:
        return []
    step = (last - first) // points + 1
    place = ((at - first) // step).label("place")
    sums = select(place, func.sum(samples.c.requests), func.sum(samples.c.seconds))
    found = {row[0]: row for row in connection.execute(sums.where(ours).group_by("place"))}
    return [
        Sample(first + n * step, int(found[n][1]) / step, found[n][2] / int(found[n][1]))
        if n in found
        else Sample(first + n * step, 0.0, None)
        for n in range((last - first) // step + 1)
    ]
