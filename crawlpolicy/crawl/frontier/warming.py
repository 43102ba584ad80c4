"""Proving that a page is warm, and that a member's page has not leaked to the guests."""

from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.crawl.visits import CacheObservation, Visit
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.variants import Variant
from crawlpolicy.store.states import Status

SPOT_CHECKS = 3

_CACHED = (CacheStatus.HIT, CacheStatus.WARMED, CacheStatus.STALE)


class Warmer:
    """Each request for a URL passes here, until one settles its cache status."""

    def __init__(self, policy: Policy, variant: Variant) -> None:
        self._share = policy.cache.verify if policy.cache else 0.0
        self._role = variant.role
        self._spot_checks = SPOT_CHECKS
        simulation = policy.simulation
        self._covered = {"accept-encoding", "origin", *map(str.lower, simulation.headers)}
        if simulation.cookies or simulation.roles:
            self._covered |= {"cookie", "authorization"}
        if simulation.devices:
            self._covered.add("user-agent")

    def conclude(self, visit: Visit) -> Visit | None:
        """Return the visit to record, or nothing if the URL must be asked for once more."""
        task, seen = visit.task, visit.observation
        first = task.first or visit
        if seen is None or visit.status is not Status.FETCHED:
            return first
        if task.as_guest:
            self._compare_with_guest(first, seen)
            return first
        if first is visit:
            self._note_first(visit, seen)
            # By the URL's id, so that every variant and run verifies the same pages.
            if (
                seen.signal.status is CacheStatus.MISS
                and task.url_id % 10_000 < self._share * 10_000
            ):
                task.first = visit
                return None
        else:
            _note_second(first, seen)
        if self._role and self._may_have_leaked(first, seen):
            first.observation, task.first, task.as_guest = seen, first, True
            return None
        return first

    def _may_have_leaked(self, visit: Visit, seen: CacheObservation) -> bool:
        if seen.signal.is_private or not seen.is_html:
            return False
        if visit.cache not in _CACHED:
            # A cache that members bypass may still store what they get.
            self._spot_checks -= bool(seen.is_members)
            return bool(seen.is_members) and self._spot_checks >= 0
        if seen.is_members is False:
            self._warn(
                visit, "came from", "it lacks the role's check. Have members bypass that cache"
            )
        return seen.is_members is not False

    def _note_first(self, visit: Visit, seen: CacheObservation) -> None:
        visit.cache = seen.signal.status
        if visit.cache is CacheStatus.UNCACHEABLE:
            visit.reason = seen.cause
        for name in sorted(seen.varies_on - self._covered - {"*"}):
            visit.notices[f"vary {name}"] = (
                f"Pages vary on {name.title()}, which the variants do not cover, so other visitors "
                f"may still miss; list its values under simulation (e.g. {visit.task.url})"
            )

    def _compare_with_guest(self, first: Visit, guests: CacheObservation) -> None:
        members = first.observation
        is_same = members is not None and guests.digest == members.digest
        if guests.is_members:
            self._warn(first, "went into", "a guest is served the member's page. Purge it now")
        elif guests.is_members is None and is_same and guests.signal.status in _CACHED:
            doubt = "a guest is served the very same page. Give the role a check to be sure"
            self._warn(first, "came from" if first.cache is CacheStatus.HIT else "went into", doubt)

    def _warn(self, visit: Visit, way: str, evidence: str) -> None:
        role = self._role.name if self._role else ""
        visit.notices[f"leak {way} {role}"] = (
            f'A page of role "{role}" {way} the guests\' cache: {evidence} (e.g. {visit.task.url})'
        )


def _note_second(first: Visit, seen: CacheObservation) -> None:
    status = seen.signal.status
    if status in (CacheStatus.MISS, CacheStatus.UNCACHEABLE):
        first.cache, first.reason = CacheStatus.UNCACHEABLE, seen.cause
    elif status is not CacheStatus.UNKNOWN:
        first.cache = CacheStatus.WARMED if status is CacheStatus.HIT else status
