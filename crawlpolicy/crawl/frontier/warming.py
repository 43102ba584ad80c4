"""Proving that a page is warm, and that a member's page has not leaked to the guests."""

import time
from dataclasses import replace

from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.crawl.visits import CacheObservation, Phase, Task, Visit
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.variants import Variant
from crawlpolicy.store.states import Status

SPOT_CHECKS = 3

_CACHED = (CacheStatus.HIT, CacheStatus.WARMED, CacheStatus.STALE)


class CacheVerifier:
    """Takes each task through its phases, until the page's cache status is known."""

    def __init__(self, policy: Policy, variant: Variant) -> None:
        self._share = policy.cache.verify if policy.cache else 0.0
        self._role = variant.role
        self._spot_checks = SPOT_CHECKS
        self._fetched: dict[Task, Visit] = {}
        """The visit to record, for each task that is past its first phase."""
        simulation = policy.simulation
        self._covered = {"accept-encoding", "origin", *map(str.lower, simulation.headers)}
        if simulation.cookies or simulation.roles:
            self._covered |= {"cookie", "authorization"}
        if simulation.devices:
            self._covered.add("user-agent")

    def advance(self, visit: Visit) -> Visit | None:
        """Return the visit to record, or nothing if the task has entered another phase."""
        task, seen = visit.task, visit.observation
        result = self._fetched.pop(task, visit)
        if seen is None or visit.status is not Status.FETCHED:
            return result
        if task.phase is Phase.GUEST_CHECK:
            return self._compared_with_guest(result, seen)
        if task.phase is Phase.VERIFY:
            result = _verified(result, seen)
        else:
            result = self._with_cache_status(visit, seen)
            # By the URL's id, so that every variant and run verifies the same pages.
            if result.cache is CacheStatus.MISS and task.url_id % 10_000 < self._share * 10_000:
                task.phase, self._fetched[task] = Phase.VERIFY, result
                return None
        if self._role is None or seen.result.is_private or not seen.is_html:
            return result
        if result.cache in _CACHED and seen.is_members is False:
            evidence = "it lacks the role's check. Have members bypass that cache"
            return self._with_leak(result, "came from", evidence)
        if result.cache in _CACHED or self._takes_spot_check(seen):
            task.phase, self._fetched[task] = Phase.GUEST_CHECK, replace(result, observation=seen)
            return None
        return result

    def _takes_spot_check(self, seen: CacheObservation) -> bool:
        # A cache that members bypass may still store what they get.
        self._spot_checks -= bool(seen.is_members)
        return bool(seen.is_members) and self._spot_checks >= 0

    def _with_cache_status(self, visit: Visit, seen: CacheObservation) -> Visit:
        status = seen.result.status
        notices = {
            f"vary {name}": (
                f"Pages vary on {name.title()}, which the variants do not cover, so other visitors "
                f"may still miss; list its values under simulation (e.g. {visit.task.url})"
            )
            for name in sorted(seen.varies_on - self._covered - {"*"})
        }
        reason = seen.cause if status is CacheStatus.UNCACHEABLE else visit.reason
        return replace(
            visit,
            cache=status,
            reason=reason,
            notices=notices,
            expires_at=seen.result.expires_at(visit.fetched_at or time.time()),
            tags=seen.result.tags,
        )

    def _compared_with_guest(self, visit: Visit, guests: CacheObservation) -> Visit:
        is_same = visit.observation is not None and guests.digest == visit.observation.digest
        if guests.is_members:
            evidence = "a guest is served the member's page. Purge it now"
            return self._with_leak(visit, "went into", evidence)
        if guests.is_members is None and is_same and guests.result.status in _CACHED:
            doubt = "a guest is served the very same page. Give the role a check to be sure"
            way = "came from" if visit.cache is CacheStatus.HIT else "went into"
            return self._with_leak(visit, way, doubt)
        return visit

    def _with_leak(self, visit: Visit, way: str, evidence: str) -> Visit:
        role = self._role.name if self._role else ""
        notice = (
            f'A page of role "{role}" {way} the guests\' cache: {evidence} (e.g. {visit.task.url})'
        )
        return replace(visit, notices={**visit.notices, f"leak {way} {role}": notice})


def _verified(visit: Visit, second: CacheObservation) -> Visit:
    status = second.result.status
    if status in (CacheStatus.MISS, CacheStatus.UNCACHEABLE):
        return replace(visit, cache=CacheStatus.UNCACHEABLE, reason=second.cause, expires_at=None)
    if status is CacheStatus.UNKNOWN:
        return visit
    return replace(visit, cache=CacheStatus.WARMED if status is CacheStatus.HIT else status)
