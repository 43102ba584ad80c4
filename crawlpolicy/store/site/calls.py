"""The pages that `warm` calls have asked for, and the one worker that serves each policy's."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, false, func, select, true

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.urls import URL_TEXT, with_url
from crawlpolicy.store.states import Status
from crawlpolicy.store.tables import call_pages, call_servers, crawl_map

KEPT_SECONDS = 86_400.0

_page = call_pages.c


@dataclass(frozen=True, slots=True)
class CallServer:
    """Who serves a policy's calls. Without a worker, a process was started at `since`."""

    worker_id: int | None
    since: float


@dataclass(frozen=True, slots=True)
class MappedPage:
    """An admitted URL of a map, as a call may choose it."""

    url: str
    source: str
    tags: str | None


def add_call(
    connection: Connection, policy: str, call_id: int, urls: Sequence[str], now: float
) -> None:
    """Store a call's pages, and forget those that were done long ago."""
    old = (_page.is_done == true(), _page.called_at < now - KEPT_SECONDS)
    connection.execute(call_pages.delete().where(_page.policy == policy, *old))
    shared: dict[str, Any] = {"policy": policy, "call_id": call_id, "called_at": now}
    shared |= {"size": len(urls), "is_done": False}
    bulk.upsert(connection, call_pages, ("position", "url"), enumerate(urls), **shared)


def open_pages(connection: Connection, policy: str, limit: int) -> list[tuple[int, int, str]]:
    """Return the call, position and URL of what is to do: small calls first, then the oldest."""
    query = (
        select(_page.call_id, _page.position, _page.url)
        .where(_page.policy == policy, _page.is_done == false())
        .order_by(_page.size, _page.called_at, _page.position)
        .limit(limit)
    )
    return [(call_id, at, url) for call_id, at, url in connection.execute(query)]


def finish_pages(
    connection: Connection, keys: Collection[tuple[int, int]], results: Sequence[Mapping[str, Any]]
) -> None:
    for call_id, position in keys:
        update = call_pages.update().filter_by(call_id=call_id, position=position)
        connection.execute(update.values(is_done=True, results=json.dumps(results)))


def count_pages(connection: Connection, call_id: int) -> tuple[int, int]:
    """Return how many pages a call has, and how many of them are not done."""
    query = select(func.count(), func.count().filter(_page.is_done == false()))
    pages, waiting = connection.execute(query.where(_page.call_id == call_id)).one()
    return pages, waiting


def load_results(connection: Connection, call_id: int) -> list[dict[str, Any]]:
    query = select(_page.results).filter_by(call_id=call_id, is_done=True).order_by(_page.position)
    return [result for text in connection.scalars(query) for result in json.loads(text)]


def load_server(connection: Connection, policy: str) -> CallServer | None:
    query = select(call_servers.c.worker_id, call_servers.c.since)
    row = connection.execute(query.filter_by(policy_id=key_of(policy))).first()
    return CallServer(*row) if row else None


def set_server(connection: Connection, policy: str, worker_id: int | None, now: float) -> None:
    bulk.put(connection, call_servers, policy_id=key_of(policy), worker_id=worker_id, since=now)


def remove_server(connection: Connection, policy: str, worker_id: int | None) -> None:
    delete = call_servers.delete().filter_by(policy_id=key_of(policy), worker_id=worker_id)
    connection.execute(delete)


def mapped_pages(
    connection: Connection, run_id: int, urls: Collection[str] | None = None
) -> list[MappedPage]:
    """Return a map's pages, or those among `urls`, the most important first. URLs may repeat."""
    row = crawl_map.c
    query = (
        select(URL_TEXT, row.source, row.tags)
        .select_from(with_url(crawl_map, row.url_id))
        .where(row.run_id == run_id, row.status.not_in((Status.SKIPPED, Status.REDIRECTED)))
        .order_by(row.priority, row.seq)
    )
    if urls is not None:
        query = query.where(bulk.among(row.url_id, "ids"))
    found = connection.execute(query, {"ids": bulk.pack(map(key_of, urls or ()))})
    return [MappedPage(*values) for values in found]
