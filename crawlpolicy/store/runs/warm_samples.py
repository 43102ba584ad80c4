"""A run's warm share over time. The last sample is the run's figure."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from crawlpolicy.store.rows import RowMapper
from crawlpolicy.store.tables import warm_samples

MOST_SAMPLES = 400


@dataclass(frozen=True, slots=True)
class WarmSample:
    """How warm a run's pages were at one moment."""

    at: float
    share: float | None
    pages: int
    """The pages that count, in all variants."""
    is_estimate: bool
    cold: dict[str, int]
    """The cold pages, by why they are cold."""
    variants: dict[str, float | None]


_SAMPLE = RowMapper(WarmSample, warm_samples)


def add_warm_sample(connection: Connection, run_id: int, sample: WarmSample) -> None:
    """When there are too many, every second one goes, so older times are kept in less detail."""
    at, ours = warm_samples.c.at, warm_samples.c.run_id == run_id
    times = list(connection.scalars(select(at).where(ours).order_by(at)))
    surplus = times[1::2] if len(times) >= MOST_SAMPLES else []
    connection.execute(warm_samples.delete().where(ours, at.in_([*surplus, sample.at])))
    values = dict(zip(_SAMPLE.stored, _SAMPLE.values_of(sample), strict=True))
    connection.execute(warm_samples.insert().values(run_id=run_id, **values))


def load_warm_samples(
    connection: Connection, run_id: int, last: int | None = None
) -> list[WarmSample]:
    """Return the samples, oldest first."""
    query = _SAMPLE.select().where(warm_samples.c.run_id == run_id)
    rows = connection.execute(query.order_by(warm_samples.c.at.desc()).limit(last))
    return _SAMPLE.read_all(rows)[::-1]


def last_warm_sample(connection: Connection, run_id: int) -> WarmSample | None:
    return next(iter(load_warm_samples(connection, run_id, 1)), None)
