"""What a policy remembers of each page from run to run: when it was fetched, and its links."""

from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from struct import pack, unpack

from sqlalchemy import Connection, bindparam, func, select

from crawlpolicy.store import bulk
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.sweeps import sweep_state
from crawlpolicy.store.site.urls import load_urls, save_urls
from crawlpolicy.store.tables import pages

REMEMBERED_IDS = 20_000

_THESE = (bulk.among(pages.c.url_id, "ids"), pages.c.variant_id == bindparam("variant_id"))
_OURS = pages.c.policy_id == bindparam("policy_id")
_LINKS = select(pages.c.url_id, pages.c.links, pages.c.fetched_at).where(*_THESE)
_OUR_LINKS, _ANYONES_LINKS = bulk.gathered(_LINKS.where(_OURS)), bulk.gathered(_LINKS)
_TIMES = (
    select(pages.c.url_id, func.max(pages.c.fetched_at))
    .where(*_THESE, pages.c.fetched_at > 0, pages.c.fetched_at < bindparam("before"))
    .group_by(pages.c.url_id)
)
_OUR_TIMES, _ANYONES_TIMES = bulk.gathered(_TIMES.where(_OURS)), bulk.gathered(_TIMES)
_CONFIRM = (
    pages.update()
    .where(bulk.among(pages.c.url_id, "ids"), pages.c.policy_id == bindparam("policy"))
    .where(pages.c.variant_id == bindparam("variant"))
)


@dataclass(frozen=True, slots=True)
class Outlinks:
    """Where a page leads, before any mutator."""

    plain: tuple[str, ...] = ()
    nofollow: tuple[str, ...] = ()
    embedded: tuple[str, ...] = ()
    redirect: tuple[str, ...] = ()
    pagination: tuple[str, ...] = ()
    assets: tuple[tuple[str, ...], ...] = ()
    """One group for each type of asset, or none."""

    @classmethod
    def of_groups(cls, groups: list[tuple[str, ...]]) -> "Outlinks":
        plain, nofollow, embedded, redirect, *rest = groups
        return cls(plain, nofollow, embedded, redirect, rest[0] if rest else (), tuple(rest[1:]))

    def groups(self) -> list[tuple[str, ...]]:
        for_warming = [self.pagination, *self.assets] if self.pagination or self.assets else []
        return [self.plain, self.nofollow, self.embedded, self.redirect, *for_warming]


class Pages:
    """The pages of one policy, as one variant sees them."""

    def __init__(self, policy: str, variant: str, *, is_global: bool = False) -> None:
        """With `is_global`, the links that other policies have stored are used too."""
        self._links = _ANYONES_LINKS if is_global else _OUR_LINKS
        self._owner = {"policy_id": key_of(policy), "variant_id": key_of(variant)}
        # Most links appear on many pages. These are known to be stored already.
        self._ids: dict[str, int] = {}
        self._sweep = 0

    def save(self, connection: Connection, fetched: Mapping[int, tuple[Outlinks, float]]) -> None:
        if not fetched:
            return
        sweep = sweep_state(connection).number
        if len(self._ids) > REMEMBERED_IDS or sweep != self._sweep:
            self.forget()
        self._sweep = sweep
        new: dict[int, str] = {}
        rows = [
            # A redirect has no time, so that it is always due.
            (url_id, self._pack(links, new), 0 if links.redirect else fetched_at)
            for url_id, (links, fetched_at) in fetched.items()
        ]
        save_urls(connection, new)
        bulk.upsert(
            connection,
            pages,
            ("url_id", "links", "fetched_at"),
            rows,
            keep=False,
            add=False,
            **self._owner,
        )

    def links_of(self, connection: Connection, url_ids: Iterable[int]) -> dict[int, Outlinks]:
        rows = bulk.fetch(connection, self._links, ids=bulk.pack(url_ids), **self._owner)
        newest_last = sorted((fetched_at, url_id, packed) for url_id, packed, fetched_at in rows)
        groups = {url_id: unpack_links(packed) for _, url_id, packed in newest_last}
        names = load_urls(connection, {i for page in groups.values() for ids in page for i in ids})
        return {
            url_id: Outlinks.of_groups([tuple(names[i] for i in ids) for ids in page])
            for url_id, page in groups.items()
        }

    def confirm(self, connection: Connection, url_ids: Collection[int], now: float) -> None:
        """Renew the fetch time of pages for which the server answered 304."""
        if url_ids:
            owner = {"policy": self._owner["policy_id"], "variant": self._owner["variant_id"]}
            connection.execute(_CONFIRM, {**owner, "ids": bulk.pack(url_ids), "fetched_at": now})

    def fetched_at(
        self, connection: Connection, url_ids: Iterable[int], before: float, by_anyone: bool
    ) -> dict[int, float]:
        query = _ANYONES_TIMES if by_anyone else _OUR_TIMES
        return dict(
            bulk.fetch(connection, query, ids=bulk.pack(url_ids), before=before, **self._owner)
        )

    def graph(self, connection: Connection) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Yield each page with the ids of its plain links and of its redirect's target."""
        query = select(pages.c.url_id, pages.c.links).filter_by(**self._owner)
        for url_id, packed in bulk.fetch(connection, bulk.gathered(query)):
            plain, _, _, redirect, *_ = unpack_links(packed)
            yield url_id, plain + redirect

    def forget(self) -> None:
        self._ids.clear()

    def _pack(self, links: Outlinks, new: dict[int, str]) -> str:
        """Encode each group of links as the base64 of its ids, with commas between the groups."""
        known, packed = self._ids, []
        for group in links.groups():
            for url in group:
                if url not in known:
                    known[url] = url_id = key_of(url)
                    new[url_id] = url
            packed.append(b64encode(pack(f"<{len(group)}q", *map(known.__getitem__, group))))
        return b",".join(packed).decode()


def unpack_links(packed: str) -> list[tuple[int, ...]]:
    """Return the ids of each of `Outlinks`' groups."""
    return [unpack(f"<{len(raw) // 8}q", raw) for raw in map(b64decode, packed.split(","))]
