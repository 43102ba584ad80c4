"""When a policy is next due."""

from crawlpolicy.policy.sections.schedule import Schedule
from crawlpolicy.store.runs.runs import RunRow
from crawlpolicy.store.states import UNFINISHED


def due_at(schedule: Schedule, latest: RunRow | None, now: float) -> float:
    """Return when to go on with the policy's latest run, or to start the next; `now` at best."""
    if latest is None or latest.is_reset:
        earliest = now
    elif latest.status in UNFINISHED:
        earliest = latest.resume_at or now
    else:
        earliest = (latest.started_at or latest.created_at) + (schedule.crawl_interval or 0.0)
    return schedule.open_from(max(earliest, now))
