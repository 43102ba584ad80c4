"""Adding URLs that keep failing to the blocklist, and changing it by hand."""

import time
from collections.abc import Iterable
from shlex import quote

from crawlpolicy.causes import BY_HAND, Cause
from crawlpolicy.policy.schema import Policy
from crawlpolicy.runs.lookup import url_named
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.runs.notices import save_notices
from crawlpolicy.store.site import blocklist
from crawlpolicy.store.site.blocklist import ALL_VARIANTS, FailureStreak, UrlFailure
from crawlpolicy.store.site.documents import Documents
from crawlpolicy.store.site.urls import save_urls


def count_failures(connection: Connection, policy: Policy, run_id: int) -> None:
    """Add a finished run to the streaks. Counting the same run again changes nothing."""
    rules, now = policy.blocklist, time.time()
    if not rules.after:
        return
    blocklist.end_streaks(connection, policy.name, run_id, now)
    before = {(s.url_id, s.variant_id): s for s in blocklist.load_streaks(connection, policy.name)}
    entries = []
    failures = list(filter(_is_the_pages_fault, blocklist.load_failures(connection, run_id)))
    # A missing page with a document stays off the list: pruning needs to see its 404.
    missing = (each.url_id for each in failures if each.http_status in (404, 410))
    documented = Documents(connection, policy.name).load(missing)
    for failure in failures:
        last = before.get((failure.url_id, failure.variant_id))
        if failure.url_id in documented or (last and last.run_id == run_id):
            continue
        streak = (last.streak if last else 0) + 1
        reason = f"{failure.reason} (in {streak} run{'s' * (streak > 1)} in a row)"
        period = (now, now + rules.expire) if streak >= rules.after else (None, None)
        entries.append(
            FailureStreak(
                failure.url_id, failure.variant_id, failure.variant, reason, streak, run_id, *period
            )
        )
    blocklist.save_streaks(connection, policy.name, entries)
    if added := sum(entry.added_at is not None for entry in entries):
        command = f"crawlpolicy blocklist list {quote(policy.name)}"
        message = f"URLs new on the blocklist: {added:,}; see {command}"
        save_notices(connection, run_id, {"blocklist": message})


def block(store: Store, policy: str, urls: Iterable[str]) -> int:
    """Leave URLs out under every variant, for good."""
    by_id = {key_of(url): url for url in map(url_named, urls)}
    entries = [
        FailureStreak(id_, ALL_VARIANTS, None, BY_HAND, added_at=time.time()) for id_ in by_id
    ]
    with store.write() as connection:
        save_urls(connection, by_id)
        blocklist.save_streaks(connection, policy, entries)
    return len(entries)


def unblock(store: Store, policy: str, urls: Iterable[str] | None) -> int:
    """Take these URLs, or all, off the blocklist. Return how many were on it."""
    ids = None if urls is None else {key_of(url_named(url)) for url in urls}
    with store.write() as connection:
        listed = {
            each.url_id for _, each in blocklist.load_blocklist(connection, policy, time.time())
        }
        blocklist.remove_streaks(connection, policy, ids)
    return len(listed if ids is None else listed & ids)


def _is_the_pages_fault(failure: UrlFailure) -> bool:
    return not Cause.of(failure.reason).is_hosts_fault
