"""Servers in trouble, and ways to read what a client did about it."""

import math
import time
from itertools import pairwise
from threading import Lock

from tests.support.server import Reply

# How long a busy client may take to act on a response that has left the server.
REACTION = 0.75


def busy(retry_after=None, status=429, **reply):
    return Reply(status=status, headers={"Retry-After": retry_after}, **reply)


class Outage:
    """After `after` pages, `site` gives `reply` to every page for `seconds`."""

    def __init__(self, site, reply, seconds=math.inf, after=3):
        self.start = self.end = math.inf
        self.hits = []
        self._reply, self._seconds, self._left = reply, seconds, after
        self._lock = Lock()
        site.routes = {
            path: route if path == "/robots.txt" else self._instead_of(route)
            for path, route in site.routes.items()
        }

    def _instead_of(self, route):
        return lambda hit: self._reply if self._is_affected(hit) else route

    def _is_affected(self, hit):
        with self._lock:
            self._left -= 1
            if self._left == -1:
                self.start = time.monotonic()
                self.end = self.start + self._seconds
            is_affected = self._left < 0 and hit.start < self.end
            if is_affected:
                self.hits.append(hit)
            return is_affected


def served(site):
    """The pages that were served with status 200, sorted, repeats included."""
    return sorted(h.target for h in site.hits if h.status == 200 and h.target != "/robots.txt")


def started(site, since, until=math.inf):
    return [hit for hit in site.hits if since < hit.start < until]


def rests(hits):
    """The seconds from the end of each request to the start of the next."""
    in_order = sorted(hits, key=lambda hit: hit.start)
    return [after.start - before.end for before, after in pairwise(in_order)]


def hosts_of(project):
    """What `show` says of the newest run's hosts, by name."""
    return {host["host"]: host for host in project.show()["hosts"]}
