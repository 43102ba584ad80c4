"""Reads load averages, and lowers the concurrency as one of them nears its limit."""

import asyncio
import math
import os
import re
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from crawlpolicy.impact.concurrency import NEAR
from crawlpolicy.impact.throttle import Throttle
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.sections.breaker import LOCAL, Load
from crawlpolicy.text import printable
from crawlpolicy.urls import is_web, origin_of

MAX_READING_BYTES = 8_000_000
MIN_TIMEOUT = 1.0
_LEAST_HEADROOM = 1e-6


def parse_load(text: str, metric: str) -> float:
    """Read a number, /proc/loadavg or Prometheus text. Of several series, the highest counts."""
    series = re.findall(rf"^{re.escape(metric)}(?:\{{.*\}})?[ \t]+(\S+)", text, re.MULTILINE)
    try:
        values = [float(word.replace(",", ".")) for word in series or text.split()[:1]]
    except ValueError:
        values = []
    if not values or not all(0 <= value < math.inf for value in values):
        raise ValueError(f"it gives no number and no {metric}")
    return max(values)


def headroom(load: float, limit: float) -> float:
    """Return the fraction of its concurrency that a host keeps at this load, from 1 down to 0."""
    if load > limit:
        return 0.0
    return min(max((1 - load / limit) / (1 - NEAR), _LEAST_HEADROOM), 1.0)


class LoadWatch:
    """Polls the load sources of the policy and the operator, and sets the throttle's headroom."""

    def __init__(self, policy: Policy, operator: Operator, throttle: Throttle) -> None:
        self._folder = policy.source.folder
        self._throttle = throttle
        self._limits: list[tuple[Load, str]] = []
        if load := policy.breaker.load:
            self._limits.append((load, "breaker.load.limit"))
        if operator.max_load:
            own = Load(limit=operator.max_load, source=LOCAL)
            self._limits.append((own, "CRAWLPOLICY_MAX_LOAD"))
        if self._limits:
            # No request starts before the first reading.
            throttle.set_headroom(0.0)

    async def watch(self) -> None:
        while self._limits:
            pause = asyncio.sleep(min(load.interval for load, _ in self._limits))
            await asyncio.gather(self._check(self._limits), pause)

    async def _check(self, limits: Sequence[tuple[Load, str]]) -> None:
        readings = await asyncio.gather(*(self._headroom_under(*limit) for limit in limits))
        self._throttle.set_headroom(*min(readings))

    async def _headroom_under(self, load: Load, setting: str) -> tuple[float, str]:
        # A URL's path or query may hold a key.
        where = origin_of(load.source) if is_web(load.source) else load.source
        timeout = max(load.interval, MIN_TIMEOUT)
        try:
            value = await asyncio.wait_for(asyncio.to_thread(self._read, load, timeout), timeout)
        except (OSError, ValueError, HTTPException) as error:
            why = printable(str(error)[:120]) or "no answer in time"
            return 0.0, f"the load source {where} cannot be read ({why})"
        fraction = headroom(value, load.limit)
        over = f"the load at {where} is {value:g}, over {setting} of {load.limit:g}"
        return fraction, "" if fraction else over

    def _read(self, load: Load, timeout: float) -> float:
        if load.source == LOCAL:
            return os.getloadavg()[0]
        # This bypasses the throttle, which is closed just when a new reading is needed.
        with (
            urlopen(load.source, timeout=timeout)
            if is_web(load.source)
            else (self._folder / Path(load.source).expanduser()).open("rb")
        ) as stream:
            return parse_load(
                stream.read(MAX_READING_BYTES).decode("utf-8-sig", "replace"), load.metric
            )
