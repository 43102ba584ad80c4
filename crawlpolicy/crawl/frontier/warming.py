"""Proving that a page is warm, and that a member's page has not leaked to the guests."""

import time
from dataclasses import replace

from crawlpolicy.content.headers.cache import NOT_STORED, CacheStatus
from crawlpolicy.crawl.visits import CacheObservation, Phase, Task, Visit
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.variants import Variant, variants_of
from crawlpolicy.store.states import Status

SPOT_CHECKS = 3

COLDEST_FIRST = (
    None,
    CacheStatus.UNCACHEABLE,
    CacheStatus.MISS,
    CacheStatus.UNKNOWN,
    CacheStatus.STALE,
    CacheStatus.WARMED,
    CacheStatus.HIT,
)

_WARM = (CacheStatus.HIT, CacheStatus.WARMED)
_CACHED = (*_WARM, CacheStatus.STALE)
_ORDINARY_HEADERS = ("accept", "authorization", "from", "referer", "sec-", "user-agent")


class CacheVerifier:
    """Takes each task through its phases, until the page's cache status is known."""

    def __init__(self, policy: Policy, variant: Variant, run_id: int = 1) -> None:
        self._cache = policy.cache
        self._role = variant.role
        self._spot_checks = SPOT_CHECKS
        self._fetched: dict[Task, Visit] = {}
        """The visit to record, for each task that is past its first phase."""
        self._first_copies: dict[Task, Visit] = {}
        """The result for the first copy, while a task warms the second."""
        self._warm_pages = 0
        self._phone_checks = _phone_checks(policy, variant, run_id)
        self._refreshes = bool(policy.cache and policy.cache.refresh)
        self._own_headers = ", ".join(
            name for name in policy.fetch.headers if not name.lower().startswith(_ORDINARY_HEADERS)
        )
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
            first = self._first_copies.pop(task, None)
            return replace(first, cache=CacheStatus.MISS) if first else result
        if task.phase is Phase.GUEST_CHECK:
            return self._compared_with_guest(result, seen)
        if task.phase is Phase.PHONE_CHECK:
            return _compared_with_phone(result, seen)
        if task.phase is Phase.VERIFY:
            result = self._with_refresh_advice(verified(result, seen))
        else:
            result = self._with_refresh_advice(
                self._with_vary_notices(with_cache_status(visit), seen)
            )
            if (
                result.cache is CacheStatus.MISS
                and self._cache
                and self._cache.verifies(task.url_id)
            ):
                task.phase, self._fetched[task] = Phase.VERIFY, result
                return None
        return self._next_as_member(result, seen) if self._role else self._next_as_guest(result)

    def _next_as_guest(self, result: Visit) -> Visit | None:
        task, seen = result.task, result.observation
        assert seen is not None
        if first := self._first_copies.pop(task, None):
            result = _of_both_copies(first, result)
        elif seen.second_copy and result.cache is not CacheStatus.UNCACHEABLE:
            task.phase, self._first_copies[task] = Phase.SECOND_COPY, result
            task.cookies = {**task.cookies, **seen.second_copy}
            return None
        if result.cache in _WARM and seen.is_html and "user-agent" not in seen.varies_on:
            self._warm_pages += 1
            if self._warm_pages in self._phone_checks:
                task.phase, self._fetched[task] = Phase.PHONE_CHECK, result
                return None
        return result

    def _next_as_member(self, result: Visit, seen: CacheObservation) -> Visit | None:
        task = result.task
        if seen.result.is_private or not seen.is_html:
            return result
        if result.cache in _CACHED and seen.is_members is False:
            evidence = "it lacks the role's check. Have members bypass that cache"
            return self._with_leak(result, "came from", evidence)
        if result.cache in _CACHED or self._takes_spot_check(seen):
            task.phase, self._fetched[task] = Phase.GUEST_CHECK, replace(result, observation=seen)
            return None
        return result

    def _takes_spot_check(self, seen: CacheObservation) -> bool:
        # A cache may store what members get, though they bypass it or the page forbids it.
        is_telling = seen.is_personal if seen.is_members is None else seen.is_members
        self._spot_checks -= is_telling
        return is_telling and self._spot_checks >= 0

    def _with_refresh_advice(self, visit: Visit) -> Visit:
        """Warn of a header that forces a miss on every request, or of a refresh that does not."""
        if self._refreshes and visit.cache is CacheStatus.HIT and not self._role:
            advice = (
                "A request with cache.refresh was a hit, so the cache does not renew pages for "
                "those headers; check their values and the cache's rules"
            )
        elif self._own_headers and visit.reason == NOT_STORED:
            advice = (
                f"Pages were not cached, and fetch.headers sends {self._own_headers}. A header "
                "that forces a miss belongs under cache.refresh, which verification goes without"
            )
        else:
            return visit
        notice = {f"refresh {visit.cache}": f"{advice} (e.g. {visit.task.url})"}
        return replace(visit, notices={**visit.notices, **notice})

    def _with_vary_notices(self, visit: Visit, seen: CacheObservation) -> Visit:
        notices = {
            f"vary {name}": (
                f"Pages vary on {name.title()}, which the variants do not cover, so other visitors "
                f"may still miss; list its values under simulation (e.g. {visit.task.url})"
            )
            for name in sorted(seen.varies_on - self._covered - {"*"})
        }
        return replace(visit, notices=notices)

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


def with_cache_status(visit: Visit) -> Visit:
    """Return the visit with what its response says of the cache."""
    if (seen := visit.observation) is None:
        return visit
    said = seen.result
    if said.status is CacheStatus.UNCACHEABLE:
        return replace(visit, cache=said.status, reason=seen.cause, tags=said.tags)
    expires_at = said.expires_at(visit.fetched_at or time.time())
    return replace(visit, cache=said.status, expires_at=expires_at, tags=said.tags)


def verified(visit: Visit, second: CacheObservation) -> Visit:
    """Return a miss with what the second request has shown."""
    status = second.result.status
    if status in (CacheStatus.MISS, CacheStatus.UNCACHEABLE):
        return replace(visit, cache=CacheStatus.UNCACHEABLE, reason=second.cause, expires_at=None)
    if status is CacheStatus.UNKNOWN:
        return visit
    return replace(
        visit,
        cache=CacheStatus.WARMED if status is CacheStatus.HIT else status,
        # The first response dates the copy better, since `Age` is rounded down.
        expires_at=visit.expires_at or second.result.expires_at(time.time()),
        tags=visit.tags or second.result.tags,
    )


def _of_both_copies(first: Visit, second: Visit) -> Visit:
    """A page is as warm as the colder of its copies, and expires with the earlier."""
    colder = min(first, second, key=lambda copy: COLDEST_FIRST.index(copy.cache))
    expiries = filter(None, (first.expires_at, second.expires_at))
    return replace(
        first,
        cache=colder.cache,
        reason=colder.reason,
        expires_at=min(expiries, default=None),
        notices={**first.notices, **second.notices},
    )


def _compared_with_phone(visit: Visit, phones: CacheObservation) -> Visit:
    has_expired = visit.expires_at is not None and visit.expires_at <= time.time()
    if has_expired or phones.result.status not in (CacheStatus.MISS, CacheStatus.UNCACHEABLE):
        return visit
    notice = (
        "A warm page missed when it was requested as a phone, so the cache keys on the device; "
        f"set simulation.devices to [desktop, mobile] (e.g. {visit.task.url})"
    )
    return replace(visit, notices={**visit.notices, "phones": notice})


def _phone_checks(policy: Policy, variant: Variant, run_id: int) -> set[int]:
    """Return which of a variant's warm pages are requested as a phone, counted from 1."""
    simulation = policy.simulation
    has_devices = simulation.devices or "user-agent" in map(str.lower, simulation.headers)
    if has_devices or not (policy.cache and policy.cache.verify):
        return set()
    # A check warms the phone's copy, which would then hit in the next run. So the pages change.
    step = 2 * ((run_id - 1) % 25)
    return {1, 2 + step, 3 + step} if variant == variants_of(policy)[0] else set()
