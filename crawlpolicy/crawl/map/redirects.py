"""Redirect chains: where they loop, when they are too long, and what they ask of the next hop."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from crawlpolicy.causes import Cause
from crawlpolicy.crawl.map.admission import Admission
from crawlpolicy.crawl.visits import Visit
from crawlpolicy.policy.schema import Policy
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.site.pages import Outlinks
from crawlpolicy.store.states import Status
from crawlpolicy.urls import host_of, is_web

MAX_REDIRECTS = 20
REMEMBERED_STATES = 10_000


class RedirectState(NamedTuple):
    """What the redirects that led to a URL ask of its request."""

    cookies: Mapping[str, str] = {}
    not_before: float = 0.0


class Redirects:
    """Follows each redirect by admitting its target."""

    def __init__(self, admission: Admission, policy: Policy) -> None:
        self._is_warming = policy.cache is not None
        self._give_up_after = policy.breaker.give_up_after
        self._admission = admission
        # By the URL that they are for. Never stored: a resumed chain earns them again.
        self._states: dict[int, RedirectState] = {}
        self._replaced: dict[int, RedirectState] = {}

    def begin(self) -> None:
        """Start a transaction."""
        self._replaced.clear()

    def forget(self) -> None:
        """Undo a transaction that has failed. Else its cookies would not count as new again."""
        self._states |= self._replaced

    def state_for(self, url_id: int) -> RedirectState:
        return self._states.get(url_id) or RedirectState()

    def follow(self, batch: MapBatch, row: MapRow, visit: Visit, url: str) -> MapRow | None:
        """Admit the target of a redirect and return its row, or fail the chain."""
        if row.hops >= MAX_REDIRECTS:
            _fail([row], f"{Cause.TOO_MANY_REDIRECTS}: more than {MAX_REDIRECTS} in a row")
            return None
        if visit.retry_after > self._give_up_after:
            _fail([row], f"HTTP {visit.http_status}: its Retry-After passes give_up_after")
            return None
        discoveries = self._admission.discoveries_on(row, Outlinks(redirect=(url,)))
        (target,) = self._admission.admit(batch, discoveries)
        row.redirect_id = target.url_id
        same_host = is_web(target.url) and host_of(target.url) == host_of(row.url)
        jar = {**visit.task.cookies, **visit.cookies} if same_host else {}
        if loop := _loop_through(batch, row, target):
            if jar.keys() <= self.state_for(target.url_id).cookies.keys():
                _fail(loop, f"{Cause.REDIRECT_LOOP}: back to {target.url}")
                return None
            # A new cookie may be what the page was waiting for.
            target.hops, target.reason = row.hops + 1, "asked again with the cookie that it set"
            self._admission.enqueue(target)
        # A stray cookie would warm another copy than visitors get, so only a loop earns one then.
        jar = jar if loop or not self._is_warming else {}
        if (jar or visit.retry_after) and target.status == Status.WAITING:
            if len(self._states) > REMEMBERED_STATES:
                del self._states[next(iter(self._states))]
            self._replaced.setdefault(target.url_id, self.state_for(target.url_id))
            self._states[target.url_id] = RedirectState(jar, time.monotonic() + visit.retry_after)
        return target


def _loop_through(batch: MapBatch, start: MapRow, target: MapRow) -> list[MapRow]:
    """Return the rows of the loop that a redirect closes, if it closes one."""
    chain, row = [start], target
    while row is not start:
        batch.rely_on(row)
        if row.status != Status.REDIRECTED or row.redirect_id is None or len(chain) > MAX_REDIRECTS:
            return []
        chain.append(row)
        batch.load([row.redirect_id])
        row = batch.get(row.redirect_id) or start
    return chain


def _fail(rows: list[MapRow], reason: str) -> None:
    for row in rows:
        row.status, row.reason, row.rule = Status.FAILED, reason, None
