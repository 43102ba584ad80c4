"""FakeConnection connections: how many, and which go."""

import asyncio
import random

from crawlpolicy.downloader.http1.dialing import Endpoint, Route
from crawlpolicy.downloader.http1.pool import Pool
from crawlpolicy.fetch.open_files import MOST_IDLE


class FakeConnection:
    is_reusable = True

    def close(self):
        self.is_reusable = False


async def request_in_rotation(hosts, rounds):
    """Return every connection that had to be made."""
    pool, made = Pool(MOST_IDLE), []
    for number in [*range(hosts)] * rounds:
        route = Route(Endpoint(f"{number}.test", 80, False))
        if (connection := pool.take(route)) is None:
            made.append(connection := FakeConnection())
        pool.give_back(route, connection)
    return made


def test_with_a_few_hosts_too_many_most_connections_are_still_used_again(monkeypatch):
    monkeypatch.setattr("crawlpolicy.downloader.http1.pool.random", random.Random(1))
    hosts = MOST_IDLE + 10
    made = asyncio.run(request_in_rotation(hosts, rounds=5))

    assert sum(connection.is_reusable for connection in made) == MOST_IDLE
    assert hosts < len(made) < 2 * hosts
