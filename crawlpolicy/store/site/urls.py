"""URLs, each kept once, as an origin and a path."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, false, or_, select

from crawlpolicy.policy.limits import MAX_URL_LENGTH
from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.sweeps import note_in_use
from crawlpolicy.store.tables import origins, urls
from crawlpolicy.urls import spellings_in_url, split_origin

URL_TEXT = (origins.c.origin + urls.c.path).label("url")
_BY_ID = bulk.gathered(
    select(urls.c.id, URL_TEXT)
    .join(origins, origins.c.id == urls.c.origin_id)
    .where(bulk.among(urls.c.id, "ids"))
)


def with_url(source: FromClause, url_id: ColumnElement[Any]) -> FromClause:
    """Join what `URL_TEXT` needs."""
    return source.join(urls, urls.c.id == url_id).join(origins, origins.c.id == urls.c.origin_id)


def url_text_of(url_id: ColumnElement[Any]) -> ColumnElement[str]:
    """Return a column with the URL that an id column names, or null."""
    url, origin = urls.alias(), origins.alias()
    return (
        select(origin.c.origin + url.c.path)
        .where(url.c.id == url_id, origin.c.id == url.c.origin_id)
        .scalar_subquery()
    )


def save_urls(connection: Connection, by_id: Mapping[int, str]) -> None:
    if not by_id:
        return
    origin_ids: dict[str, int] = {}
    rows = []
    # In the order of the index, so that two runs that meet the same URLs rarely deadlock.
    for url_id, url in sorted(by_id.items()):
        origin, path = split_origin(url)
        if origin not in origin_ids:
            origin_ids[origin] = key_of(origin)
        rows.append((url_id, origin_ids[origin], path))
    note_in_use(connection, {*by_id, *origin_ids.values()})
    bulk.upsert(connection, origins, ("origin", "id"), origin_ids.items(), keep=True)
    bulk.upsert(connection, urls, ("id", "origin_id", "path"), rows, keep=True)


def load_urls(connection: Connection, ids: Iterable[int]) -> dict[int, str]:
    return dict(bulk.fetch(connection, _BY_ID, ids=bulk.pack(ids)))


def url_contains(
    url: ColumnElement[str], text: str, *, ignores_case: bool = False
) -> ColumnElement[bool]:
    """Test a URL for a text in any of its spellings. `ignores_case` says that LIKE does."""
    contains = url.contains if ignores_case else url.icontains
    # No URL is that long, and SQLite refuses a very long pattern.
    spellings = (each for each in spellings_in_url(text) if len(each) <= 2 * MAX_URL_LENGTH)
    return or_(false(), *(contains(each, autoescape=True) for each in spellings))
