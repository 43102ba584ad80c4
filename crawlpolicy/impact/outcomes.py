"""What one request shows about the health of its server."""

from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime

LONGEST_RETRY_AFTER = 366 * 86_400.0


@dataclass(frozen=True, slots=True)
class Quota:
    """A server's word that it takes so many more requests in the next so many seconds."""

    remaining: int
    seconds: float


@dataclass(slots=True)
class Outcome:
    """The result of one request, as the circuit breaker and the statistics see it."""

    latency: float
    error: str | None = None
    """What went wrong on the server's side, if anything did."""
    throttled: bool = False
    """Whether the server asked us to stop."""
    retry_after: float | None = None
    size: int = 0
    status: int = 0
    """It is 0 if no response came."""
    is_cached: bool = False
    """Whether a cache answered, so that it shows nothing of the origin."""
    is_page: bool = True
    """Whether it was a plain GET of a page, and not of robots.txt, an image or the like."""
    is_robots: bool = False
    quota: Quota | None = None


def outcome_of(status: int, latency: float, size: int, retry_after: float | None) -> Outcome:
    if status == 429 or (status == 503 and retry_after is not None):
        return Outcome(latency, f"HTTP {status}", True, retry_after, size, status)
    return Outcome(latency, f"HTTP {status}" if status >= 500 else None, size=size, status=status)


def read_retry_after(header: str, date: str, now: float) -> float | None:
    """Return seconds. A date counts from the response's own Date, since clocks differ."""
    value = header.strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return min(float(value), LONGEST_RETRY_AFTER)
    if (until := parse_http_date(value)) is None:
        return None
    sent = parse_http_date(date)
    return min(max(until - (now if sent is None else sent), 0.0), LONGEST_RETRY_AFTER)


def parse_http_date(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
