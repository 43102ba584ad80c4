"""How many connections fit the process's limit on open files."""

import logging
import resource
from contextlib import suppress
from dataclasses import dataclass

logger = logging.getLogger(__name__)

MOST_IDLE = 1024
"""A new TLS connection costs as much CPU as several pages, and a kept one little memory."""
RESERVED = 64
"""For the store, name lookups, feeds, documents and imports."""
FILES_PER_REQUEST = 2
"""A connection that is being opened may try a second address."""


@dataclass(frozen=True, slots=True)
class ConnectionLimits:
    """The most requests in flight, and the most connections that are kept between requests."""

    in_flight: int
    idle: int


def fit_connections(concurrency: int) -> ConnectionLimits:
    """Raise the soft limit on open files if need be, and keep within what is then allowed."""
    allowed = _allow_files(RESERVED + FILES_PER_REQUEST * concurrency + MOST_IDLE)
    spare = allowed - RESERVED
    in_flight = max(spare // FILES_PER_REQUEST, 1)
    if in_flight < concurrency:
        logger.warning(
            "fetch.concurrency is lowered from %d to %d, to fit the limit of %d open files; "
            "raise that with `ulimit -n`",
            *(concurrency, in_flight, allowed),
        )
    in_flight = min(in_flight, concurrency)
    return ConnectionLimits(in_flight, max(spare - FILES_PER_REQUEST * in_flight, 1))


def _allow_files(wanted: int) -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    raised = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        return raised
    return soft
