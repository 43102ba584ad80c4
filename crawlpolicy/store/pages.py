"""What a policy remembers of each page from run to run: when it was fetched, and its links."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from struct import pack, unpack

from sqlalchemy import Connection, bindparam, select

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.tables import pages
from crawlpolicy.store.urls import load_urls, save_urls

REMEMBERED_IDS = 50_000

_LINKS = bulk.gathered(
    select(pages.c.url_id, pages.c.links).where(
        bulk.among(pages.c.url_id, "ids"),
        pages.c.policy_id == bindparam("policy_id"),
        pages.c.variant_id == bindparam("variant_id"),
    )
)


@dataclass(frozen=True, slots=True)
class Outlinks:
    """Where a page leads, before any mutator."""

    plain: tuple[str, ...] = ()
    nofollow: tuple[str, ...] = ()
    embedded: tuple[str, ...] = ()
    redirect: tuple[str, ...] = ()


class Pages:
    """The pages of one policy, as one variant sees them."""

    def __init__(self, policy: str, variant: str) -> None:
        self._owner = {"policy_id": key_of(policy), "variant_id": key_of(variant)}
        # Most links stand on many pages: these are known to be stored.
        self._ids: dict[str, int] = {}

    def save(self, connection: Connection, fetched: Mapping[int, tuple[Outlinks, float]]) -> None:
        if len(self._ids) > REMEMBERED_IDS:
            self.forget()
        new: dict[int, str] = {}
        rows = [
            (url_id, *self._owner.values(), self._pack(links, new), fetched_at)
            for url_id, (links, fetched_at) in fetched.items()
        ]
        save_urls(connection, new)
        bulk.upsert(connection, pages, rows)

    def links_of(self, connection: Connection, url_ids: Iterable[int]) -> dict[int, Outlinks]:
        rows = bulk.fetch(connection, _LINKS, ids=bulk.pack(url_ids), **self._owner)
        groups = {url_id: unpack_links(packed) for url_id, packed in rows}
        names = load_urls(connection, {i for page in groups.values() for ids in page for i in ids})
        return {
            url_id: Outlinks(*(tuple(names[i] for i in ids) for ids in page))
            for url_id, page in groups.items()
        }

    def forget(self) -> None:
        self._ids.clear()

    def _pack(self, links: Outlinks, new: dict[int, str]) -> str:
        """Each group of links as the base64 of its ids, with commas between the groups."""
        known, packed = self._ids, []
        for group in (links.plain, links.nofollow, links.embedded, links.redirect):
            for url in group:
                if url not in known:
                    known[url] = url_id = key_of(url)
                    new[url_id] = url
            packed.append(b64encode(pack(f"<{len(group)}q", *map(known.__getitem__, group))))
        return b",".join(packed).decode()


def unpack_links(packed: str) -> list[tuple[int, ...]]:
    """Return the ids of each of `Outlinks`' groups."""
    return [unpack(f"<{len(raw) // 8}q", raw) for raw in map(b64decode, packed.split(","))]
