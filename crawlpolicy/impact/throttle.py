"""All requests of one process on their way through the slots."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import Protocol

from crawlpolicy.causes import Cause
from crawlpolicy.impact.breaker import Trip
from crawlpolicy.impact.outcomes import Outcome
from crawlpolicy.impact.permits import Permit, PermitQueue, Slots
from crawlpolicy.impact.rules import ImpactRules
from crawlpolicy.impact.slots import HostSlot
from crawlpolicy.policy.sections.breaker import BreakerRules
from crawlpolicy.urls import host_of

logger = logging.getLogger(__name__)

REMEMBERED_TRIPS = 200


class GlobalLimits:
    def __init__(self, slots: Slots, permit_queue: PermitQueue, clock: Callable[[], float]) -> None:
        self.is_resting = False
        self.overload = ""
        """Why the load leaves no headroom, while it leaves none."""
        self._slots = slots
        self._permit_queue = permit_queue
        self._clock = clock
        self._load_share = 1.0
        self._overloaded_since = inf
        self._trusted_until = inf

    @property
    def seconds_overloaded(self) -> float:
        return max(self._clock() - self._overloaded_since, 0.0)

    def set_load(self, share: float, overload: str) -> None:
        self._overloaded_since = min(self._overloaded_since, self._clock()) if overload else inf
        self._load_share, self.overload = share, overload
        self.apply()

    def set_resting(self, is_resting: bool) -> None:
        self.is_resting = is_resting
        self.apply()

    def trust_leases_until(self, moment: float) -> None:
        """After that, others may have taken this process for dead, and it sends nothing."""
        self._trusted_until = moment
        self.apply()

    def apply(self) -> None:
        """Give every host the share of its places that it may use now."""
        is_halted = self.is_resting or self._clock() > self._trusted_until
        share = 0.0 if is_halted else self._load_share
        if share != self._slots.headroom:
            self._slots.headroom = share
            for host in self._slots.hosts.values():
                host.headroom = share
                self._permit_queue.admit(host)


class CrawlStopping(Exception):
    """The crawl is stopping: no more requests start."""


class HostGaveUp(Exception):
    """A host has been held for longer than `give_up_after`. The message is the reason."""


class LeaseListener(Protocol):
    """Who keeps the slots' state between processes."""

    def on_unowned_slot(self) -> None: ...

    def on_use(self, permit: Permit) -> None: ...

    def on_trip(self, host: HostSlot, trip: Trip) -> None: ...


class Throttle:
    def __init__(
        self,
        rules: ImpactRules,
        breaker: BreakerRules,
        capacity: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.clock = clock
        self.slots = Slots(rules, breaker)
        self.permit_queue = PermitQueue(clock)
        self.limits = GlobalLimits(self.slots, self.permit_queue, clock)
        self.capacity = self.room = capacity
        """The places for all hosts together, and those that nobody has or waits for."""
        self.in_flight = 0
        self.stopped_by: str | None = None
        """The trip that closed the throttle, under `on_trip: stop`."""
        self.failure: Exception | None = None
        """What closed the throttle, if the run cannot go on."""
        self._breaker = breaker
        self._watcher: LeaseListener | None = None
        self._places = asyncio.Semaphore(capacity)
        self._closed = asyncio.Event()

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    @property
    def waiting_for(self) -> str | None:
        """Say why nothing is in flight, if a slot knows."""
        if self.in_flight or self.limits.is_resting:
            return None
        awaited = next(iter(self.permit_queue.awaited()), None)
        return self.limits.overload or (awaited.why_shut(self.clock()) if awaited else None)

    def lease_through(self, watcher: LeaseListener) -> None:
        """From now on a new slot is shut until the watcher has made it ours."""
        self._watcher, self.permit_queue.on_unowned_slot = watcher, watcher.on_unowned_slot
        self.slots.are_leased = True

    def obey_crawl_delay(self, origin: str, seconds: float) -> None:
        host = self.slots.host(host_of(origin))
        host.obey_crawl_delay(origin, seconds)
        self.permit_queue.admit(host)

    async def acquire(self, url: str) -> Permit:
        """Wait, in turn, until the URL may be requested."""
        permit = self.slots.permit_for(url)
        if error := self.objection_to(permit):
            raise error
        try:
            await self.permit_queue.wait(permit)
            # Last, so that those who wait for a slow host take no room from the others.
            await self._take_place()
        except asyncio.CancelledError:
            if permit.is_held:
                self.permit_queue.leave(permit, None)
            raise
        return permit

    async def start_request(self, url: str, reserved: Permit | None) -> Permit:
        """Take leave to send now: with the permit reserved for the URL, else after a wait."""
        permit = reserved
        while permit is None or not self.is_still_good(permit):
            if permit:
                self.release(permit)
            permit = await self.acquire(url)
        permit.sent_at = now = self.clock()
        rest = None if permit.rests_since is None else now - permit.rests_since
        permit.host.note_departure(rest, now)
        self.in_flight += 1
        return permit

    def report(self, permit: Permit, outcome: Outcome) -> bool:
        """Tell the breaker how a request went. Return whether its failure is excused."""
        host = permit.host
        host.note_outcome(outcome)
        finding = host.breaker.record(permit.url, outcome, permit.sent_at or 0.0, self.clock())
        if finding.trip:
            cause, hold = finding.trip.cause, finding.trip.hold
            where = permit.url.partition("?")[0]
            logger.warning("%s is held for %.1f s: %s, at %s", host.name, hold, cause, where)
            self._note_trip(host, finding.trip)
        if outcome.trouble and host.breaker.is_hopeless:
            self.permit_queue.turn_away(self.objection_to)
        return finding.is_host_failure

    def release(self, permit: Permit) -> None:
        if not permit.is_held:
            return
        ended_at = None if permit.sent_at is None else self.clock()
        if ended_at is not None:
            self.in_flight -= 1
            permit.host.note_return(ended_at)
            if self._watcher:
                self._watcher.on_use(permit)
        self.room += 1
        self._places.release()
        self.permit_queue.leave(permit, ended_at)

    def set_headroom(self, share: float, overload: str = "") -> None:
        """Give every host this share of its places. `overload` says why it is none."""
        if overload and not self.limits.overload:
            logger.warning("%s; holding all requests", overload)
            for host in self.slots.hosts.values():
                if host.in_flight or self.permit_queue.is_awaited(host):
                    self._note_trip(host, Trip(overload, inf))
            self._stop_if_told(overload)
        elif self.limits.overload and not overload:
            logger.warning("the load is under its limit again; going on")
        self.limits.set_load(share, overload)
        if overload:
            self.permit_queue.turn_away(self.objection_to)

    def objection_to(self, permit: Permit) -> Exception | None:
        """Return why it is no use waiting for a permit."""
        if self.is_closed:
            return CrawlStopping()
        patience = self._breaker.give_up_after
        if permit.host.breaker.is_hopeless:
            cause = permit.host.breaker.cause
        elif self.limits.seconds_overloaded > patience:
            cause = self.limits.overload
        else:
            return None
        return HostGaveUp(f"{Cause.BREAKER}: gave up, as the hold passes give_up_after ({cause})")

    async def watch(self) -> None:
        """Raise Closed as soon as the throttle is."""
        await self._closed.wait()
        raise CrawlStopping

    async def sleep(self, seconds: float) -> None:
        """Sleep, but not past the closing."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.watch(), seconds)

    def close(self, failure: Exception | None = None) -> None:
        self.failure = self.failure or failure
        self._closed.set()
        self.permit_queue.turn_away(self.objection_to)

    async def _take_place(self) -> None:
        self.room -= 1
        try:
            await self._places.acquire()
        except asyncio.CancelledError:
            self.room += 1
            raise

    def is_still_good(self, permit: Permit) -> bool:
        """A trip or an overload voids the permits that are reserved but not yet used."""
        self.limits.apply()
        host = permit.host
        is_open = host.headroom > 0 and host.breaker.hold_until <= permit.granted_at
        return permit.is_held and is_open and not self.is_closed

    def _note_trip(self, host: HostSlot, trip: Trip) -> None:
        trips = host.observed.trips
        trips.append((time.time(), trip.cause, round(trip.hold, 3) if trip.hold < inf else None))
        del trips[:-REMEMBERED_TRIPS]
        if self._watcher:
            self._watcher.on_trip(host, trip)
        if not trip.is_asked_for:
            self._stop_if_told(f"{host.name}: {trip.cause}")

    def _stop_if_told(self, cause: str) -> None:
        if self._breaker.on_trip == "stop" and not self.is_closed:
            self.stopped_by = cause
            self.close()
