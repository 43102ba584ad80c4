"""The limit on requests in flight over all hosts, and who gets a free place."""

import asyncio
from collections import deque
from enum import IntEnum

RESERVED_SHARE = 1 / 8
# An untried host goes first after it has been passed over this often, so that it is not starved.
MOST_PASSES = 16


class Contact(IntEnum):
    """What a host has shown so far. The lowest gets a free place first."""

    ANSWERED = 0
    UNTRIED = 1
    SILENT = 2
    """It was asked, and has never answered."""


class Capacity:
    """A semaphore that serves hosts which answer first, and keeps some places for them alone."""

    def __init__(self, limit: int) -> None:
        self.has_silent_hosts = False
        self._limit = limit
        self._unreserved = limit - int(limit * RESERVED_SHARE)
        self._passes = 0
        self._held = [0] * len(Contact)
        self._wanted = [0] * len(Contact)
        """The places that are held or waited for."""
        self._waiters: list[deque[asyncio.Future[None]]] = [deque() for _ in Contact]

    @property
    def room(self) -> int:
        """How many more requests are worth preparing."""
        untried = self._wanted[Contact.UNTRIED]
        if self.has_silent_hosts:
            # Untried hosts must already wait when a silent one's place comes free.
            untried = max(untried - self._limit, 0)
        return self._limit - self._wanted[Contact.ANSWERED] - untried

    async def acquire(self, contact: Contact) -> None:
        self._wanted[contact] += 1
        if not self._waiters[contact] and self._has_place(contact):
            self._held[contact] += 1
            return
        future = asyncio.get_running_loop().create_future()
        self._waiters[contact].append(future)
        self._wake()
        try:
            await future
        except asyncio.CancelledError:
            if future.cancelled():
                self._wanted[contact] -= 1
            else:
                self.release(contact)
            raise

    def release(self, contact: Contact) -> None:
        self._wanted[contact] -= 1
        self._held[contact] -= 1
        self._wake()

    def _has_place(self, contact: Contact) -> bool:
        held = sum(self._held)
        if contact is not Contact.ANSWERED and held - self._held[0] >= self._unreserved:
            return False
        return held < self._limit

    def _wake(self) -> None:
        for contact in _UNTRIED_FIRST if self._passes >= MOST_PASSES else _CONTACTS:
            waiters = self._waiters[contact]
            while waiters and self._has_place(contact):
                if not (future := waiters.popleft()).done():
                    self._held[contact] += 1
                    future.set_result(None)
                    is_pass = contact is Contact.ANSWERED and self._waiters[Contact.UNTRIED]
                    self._passes = self._passes + 1 if is_pass else 0


_CONTACTS = tuple(Contact)
_UNTRIED_FIRST = (Contact.UNTRIED, Contact.ANSWERED, Contact.SILENT)
