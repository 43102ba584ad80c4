"""Reading a policy's blocklist."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from crawlpolicy.store.database import Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site import blocklist
from crawlpolicy.text import iso


@dataclass(frozen=True, slots=True)
class BlockReport:
    """One entry of a blocklist. Without a variant, it holds for all of them."""

    url: str
    variant: str | None
    reason: str
    manual: bool
    added_at: str | None
    expires_at: str | None


def list_blocked(store: Store, policy: str, limit: int | None = None) -> list[BlockReport]:
    with store.read() as connection:
        return [
            BlockReport(
                url, s.variant, s.reason, s.run_id is None, iso(s.added_at), iso(s.expires_at)
            )
            for url, s in blocklist.load_blocklist(connection, policy, time.time(), limit)
        ]


def blocked_urls(store: Store, policy: str, urls: Iterable[str]) -> dict[str, bool]:
    """Return those of the URLs that are on the blocklist, each with whether for every variant."""
    by_id = {key_of(url): url for url in urls}
    with store.read() as connection:
        entries = blocklist.variants_blocked(connection, policy, by_id, time.time())
    return {by_id[id_]: (id_, blocklist.ALL_VARIANTS) in entries for id_, _ in entries}
