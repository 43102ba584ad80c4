"""The throttle: every request of a process gets its permit here, and reports its outcome."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import Protocol

from crawlpolicy.causes import HOLD_MARKER, Cause
from crawlpolicy.impact.breaker import BreakerDecision
from crawlpolicy.impact.capacity import Capacity, Contact
from crawlpolicy.impact.health import HealthChecks
from crawlpolicy.impact.hold import Trip
from crawlpolicy.impact.outcomes import Outcome
from crawlpolicy.impact.permits import Permit, PermitQueue, Slots
from crawlpolicy.impact.rules import ImpactRules
from crawlpolicy.impact.slots import HostSlot
from crawlpolicy.policy.sections.breaker import BreakerRules
from crawlpolicy.text import span
from crawlpolicy.urls import host_of

logger = logging.getLogger(__name__)

LONGEST_WAIT_WITH_PERMIT = 0.05
LONGEST_WRITE_WAIT = 0.5
SLOW_RESPONSE_SECONDS = 2.0


class GlobalLimits:
    """The limits on all hosts at once: the load, the schedule and the expiry of leases."""

    def __init__(self, slots: Slots, permit_queue: PermitQueue, clock: Callable[[], float]) -> None:
        self.is_resting = False
        """Whether the run's schedule forbids requests at present."""
        self.overload = ""
        """The reason why the load allows no requests. It is empty while the load allows some."""
        self._slots = slots
        self._permit_queue = permit_queue
        self._clock = clock
        self._load_headroom = 1.0
        self._overloaded_since = inf
        self._trusted_until = inf

    @property
    def seconds_overloaded(self) -> float:
        return max(self._clock() - self._overloaded_since, 0.0)

    def set_load(self, headroom: float, overload: str) -> None:
        self._overloaded_since = min(self._overloaded_since, self._clock()) if overload else inf
        self._load_headroom, self.overload = headroom, overload
        self.refresh()

    def set_resting(self, is_resting: bool) -> None:
        self.is_resting = is_resting
        self.refresh()

    def trust_leases_until(self, moment: float) -> None:
        """Send nothing after this time, as other workers may then have taken the leases."""
        self._trusted_until = moment
        self.refresh()

    def refresh(self) -> None:
        """Give every host the fraction of its concurrency that it may use now."""
        is_halted = self.is_resting or self._clock() > self._trusted_until
        headroom = 0.0 if is_halted else self._load_headroom
        if headroom != self._slots.headroom:
            self._slots.set_headroom(headroom)
            for host in self._slots.hosts.values():
                self._permit_queue.wake(host)


class CrawlStopping(Exception):
    """The crawl is stopping: no more requests start."""


class HostGaveUp(Exception):
    """A host has been held for longer than `give_up_after`. The message is the reason."""


class LeaseListener(Protocol):
    """Receives the throttle's events, to share the state of slots between workers."""

    def on_unowned_slot(self) -> None: ...

    def on_use(self, permit: Permit) -> None: ...

    def on_trip(self, host: HostSlot) -> None: ...


class Throttle:
    """Grants permits within the impact rules, the breakers and the global limits."""

    def __init__(
        self,
        rules: ImpactRules,
        breaker: BreakerRules,
        capacity: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.clock = clock
        self.slots = Slots(rules, breaker)
        self.permit_queue = PermitQueue(clock, self._on_unowned_slot)
        self.limits = GlobalLimits(self.slots, self.permit_queue, clock)
        self.capacity = capacity
        """The limit on permits for all hosts together."""
        self.places = Capacity(capacity)
        self.checks = HealthChecks(self._conclude_check)
        self.on_host_failures: Callable[[frozenset[str]], None] = lambda _urls: None
        """Hears of URLs whose failures have turned out to be their host's."""
        self.in_flight = 0
        self._sent: dict[Permit, float] = {}
        """When each request in flight was sent, the oldest first."""
        self.stopped_by: str | None = None
        """The trip that closed the throttle, under `on_trip: stop`."""
        self.failure: Exception | None = None
        """The error that closed the throttle, if the run cannot go on."""
        self._breaker = breaker
        self._lease_listener: LeaseListener | None = None
        self._closed = asyncio.Event()

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    @property
    def waiting_for(self) -> str | None:
        """The reason why no request is in flight, if a slot or the load is the reason."""
        if self.in_flight or self.limits.is_resting:
            return None
        awaited = next(iter(self.permit_queue.awaited()), None)
        return self.limits.overload or (awaited.wait_reason(self.clock()) if awaited else None)

    @property
    def slow_response(self) -> str | None:
        """The oldest request in flight, if even the newest is slow."""
        now = self.clock()
        if now - next(reversed(self._sent.values()), now) < SLOW_RESPONSE_SECONDS:
            return None
        oldest, sent_at = next(iter(self._sent.items()))
        return f"a response from {host_of(oldest.url)}, asked {span(now - sent_at)} ago"

    def require_leases(self, listener: LeaseListener) -> None:
        """Keep each new slot closed until the listener has got its lease."""
        self._lease_listener = listener
        self.slots.require_leases()

    def obey_crawl_delay(self, origin: str, seconds: float) -> None:
        host = self.slots.host(host_of(origin))
        host.obey_crawl_delay(origin, seconds)
        self.permit_queue.wake(host)

    async def acquire(self, url: str, *, is_urgent: bool = False) -> Permit:
        """Wait until the URL may be requested, and reserve a permit for it."""
        permit = self.slots.permit_for(url)
        permit.is_urgent = is_urgent
        if error := self.rejection_for(permit):
            raise error
        try:
            await self.permit_queue.wait(permit)
            # This comes last, so that requests that wait for a slow host use no capacity.
            permit.contact = permit.host.contact
            await self.places.acquire(permit.contact)
        except asyncio.CancelledError:
            if permit.is_held:
                self.permit_queue.release(permit, None)
            raise
        return permit

    async def start_request(
        self, url: str, reserved: Permit | None, *, is_urgent: bool = False
    ) -> Permit:
        """Return a permit to send now: the reserved one if it is still valid, or a new one."""
        permit = reserved
        while permit is None or not await self._wait_for_turn(permit):
            if permit:
                self.release(permit)
            permit = await self.acquire(url, is_urgent=is_urgent)
        permit.mark_sent(self.clock())
        self.in_flight += 1
        self._sent[permit] = self.clock()
        return permit

    async def wait_to_write(self, permit: Permit) -> None:
        """Keep a learnt rate on the wire itself.

        A request that is held up on its way there would otherwise come too close to the next one,
        which a limiter without a burst refuses.
        """
        pace = permit.host.breaker.pace
        if pace.is_active:
            while not permit.is_check:
                wait = pace.written_at + pace.interval - self.clock()
                if not 0 < wait < LONGEST_WRITE_WAIT:
                    break
                await asyncio.sleep(wait)
            pace.on_write(self.clock())

    def report(self, permit: Permit, outcome: Outcome) -> bool | None:
        """Give an outcome to the breaker. Return whether it is a failure of the whole host.

        If that is not known yet, release the permit and ask `checks.is_host_failure` at once.
        """
        host = permit.host
        host.record_outcome(outcome)
        self.places.has_silent_hosts |= host.contact is Contact.SILENT
        sent_at, now = permit.sent_at or 0.0, self.clock()
        decision = host.breaker.record(permit.url, outcome, sent_at, now, host.sent)
        if outcome.error or decision.trip:
            host.failed_url = permit.url
        return self.checks.start(host) if decision.needs_check else self._apply(host, decision)

    def _conclude_check(self, host: HostSlot) -> bool:
        is_host_failure = self._apply(host, host.breaker.conclude_check(self.clock()))
        self.permit_queue.wake(host)
        return is_host_failure

    def _apply(self, host: HostSlot, decision: BreakerDecision) -> bool:
        if urls := decision.trip.host_failures if decision.trip else decision.host_failures:
            self.on_host_failures(urls)
        if trip := decision.trip:
            where = host.failed_url.partition("?")[0]
            if host.breaker.hold.should_give_up:
                where += "; that passes breaker.give_up_after, so its URLs fail"
            logger.warning(
                "%s%s%.1f s: %s, at %s", host.name, HOLD_MARKER, trip.hold, trip.cause, where
            )
            self._record_trip(host, trip)
        if host.breaker.hold.should_give_up:
            self.permit_queue.reject(self.rejection_for)
        return decision.is_host_failure

    def release(self, permit: Permit) -> None:
        if not permit.is_held:
            return
        ended_at = None if permit.sent_at is None else self.clock()
        if ended_at is not None:
            self.in_flight -= 1
            self._sent.pop(permit, None)
            permit.host.record_end(ended_at)
            if self._lease_listener:
                self._lease_listener.on_use(permit)
        self.places.release(permit.contact)
        self.permit_queue.release(permit, ended_at)

    def set_headroom(self, headroom: float, overload: str = "") -> None:
        """Allow each host this fraction of its concurrency. `overload` says why it is zero."""
        if overload and not self.limits.overload:
            logger.warning("%s; holding all requests", overload)
            for host in self.slots.hosts.values():
                if host.in_flight or self.permit_queue.is_awaited(host):
                    self._record_trip(host, Trip(overload, inf))
            self._apply_on_trip(overload)
        elif self.limits.overload and not overload:
            logger.warning("the load is under its limit again; going on")
        self.limits.set_load(headroom, overload)
        if overload:
            self.permit_queue.reject(self.rejection_for)

    def rejection_for(self, permit: Permit) -> Exception | None:
        """Return the error that ends the wait for a permit, if waiting is of no use."""
        if self.is_closed:
            return CrawlStopping()
        give_up_after = self._breaker.give_up_after
        if permit.host.breaker.hold.should_give_up:
            cause = permit.host.breaker.hold.cause
        elif self.limits.seconds_overloaded > give_up_after:
            cause = self.limits.overload
        else:
            return None
        return HostGaveUp(f"{Cause.BREAKER}: gave up, as the hold passes give_up_after ({cause})")

    async def watch(self) -> None:
        """Raise CrawlStopping as soon as the throttle closes."""
        await self._closed.wait()
        raise CrawlStopping

    async def sleep(self, seconds: float) -> None:
        """Sleep, but wake early if the throttle closes."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.watch(), seconds)

    def close(self, failure: Exception | None = None) -> None:
        self.failure = self.failure or failure
        self._closed.set()
        self.permit_queue.reject(self.rejection_for)

    async def _wait_for_turn(self, permit: Permit) -> bool:
        """Wait out the last moments before the host's turn. Return whether the permit is good."""
        while self.is_still_good(permit):
            wait = permit.host.breaker.next_start(is_check=permit.is_check) - self.clock()
            if wait <= 0 or wait > LONGEST_WAIT_WITH_PERMIT:
                return wait <= 0
            try:
                await asyncio.sleep(wait)
            except asyncio.CancelledError:
                self.release(permit)
                raise
        return False

    def is_still_good(self, permit: Permit) -> bool:
        """Return whether a reserved permit may be used. A trip or an overload voids it."""
        self.limits.refresh()
        host = permit.host
        may_send = host.headroom > 0 and host.breaker.hold.until <= permit.granted_at
        return permit.is_held and may_send and not self.is_closed

    def _on_unowned_slot(self) -> None:
        if self._lease_listener:
            self._lease_listener.on_unowned_slot()

    def _record_trip(self, host: HostSlot, trip: Trip) -> None:
        host.record_trip(trip, time.time())
        if self._lease_listener:
            self._lease_listener.on_trip(host)
        if not trip.is_retry_after:
            self._apply_on_trip(f"{host.name}: {trip.cause}")

    def _apply_on_trip(self, cause: str) -> None:
        if self._breaker.on_trip == "stop" and not self.is_closed:
            self.stopped_by = cause
            self.close()
