"""Adding URLs that keep failing to the blocklist, and changing it by hand."""

import re
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from shlex import quote

from crawlpolicy.causes import BY_HAND, Cause
from crawlpolicy.policy.schema import Policy
from crawlpolicy.runs.lookup import unfinished_run
from crawlpolicy.runs.spellings import Spellings
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch
from crawlpolicy.store.map.variants import load_variants
from crawlpolicy.store.runs.notices import save_notices
from crawlpolicy.store.runs.runs import completed_before, count_blocklist_edit
from crawlpolicy.store.site import blocklist
from crawlpolicy.store.site.blocklist import ALL_VARIANTS, FailureStreak, UrlFailure
from crawlpolicy.store.site.documents import Documents
from crawlpolicy.store.site.urls import save_urls
from crawlpolicy.store.states import Status

EVERY_VARIANT = "*"
RETRIED_EACH_RUN = 3
SITE_WIDE = ((3, 0.25), (20, 0.05))
"""A fault is the site's if it hits at least this many of an origin's URLs, and this share."""


def retry_some(connection: Connection, policy: str, run_id: int) -> None:
    """Lift the entries that were tried longest ago. One more failure puts each back."""
    entries = sorted(
        filter(_is_automatic, blocklist.load_streaks(connection, policy)),
        key=lambda each: each.run_id or 0,
    )
    if len(entries) <= RETRIED_EACH_RUN:
        # So short a list would else be requested whole in every run.
        last = completed_before(connection, policy, run_id)
        entries = [each for each in entries if each.run_id != last]
    now = time.time()
    in_force = [each for each in entries if (each.expires_at or 0) > now]
    _lift(connection, policy, in_force[:RETRIED_EACH_RUN])


def count_failures(connection: Connection, policy: Policy, run_id: int) -> None:
    """Add a finished run to the streaks. Counting the same run again changes nothing."""
    rules, now = policy.blocklist, time.time()
    if not rules.after:
        return
    earlier = blocklist.load_streaks(connection, policy.name)
    blocklist.end_streaks(connection, policy.name, run_id, now)
    before = {(s.url_id, s.variant_id): s for s in blocklist.load_streaks(connection, policy.name)}
    retried = (each for each in earlier if each.added_at is None and each.streak >= rules.after)
    mended = {_fault(s.reason) for s in retried if (s.url_id, s.variant_id) not in before}
    alike = (s for s in before.values() if _is_automatic(s) and _fault(s.reason) in mended)
    _lift(connection, policy.name, [each for each in alike if each.run_id != run_id])
    entries, added = [], 0
    failures = _pages_own_failures(connection, run_id)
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
        added += streak >= rules.after > (last.streak if last else 0)
        entries.append(
            FailureStreak(
                failure.url_id, failure.variant_id, failure.variant, reason, streak, run_id, *period
            )
        )
    blocklist.save_streaks(connection, policy.name, entries)
    if added:
        command = f"crawlpolicy blocklist list {quote(policy.name)}"
        message = f"URLs new on the blocklist: {added:,}; see {command}"
        save_notices(connection, run_id, {"blocklist": message})


@dataclass(frozen=True, slots=True)
class Blocked:
    """The URLs that were added, as the map spells them, and why some may have no effect."""

    count: int
    urls: list[str]
    warnings: list[str]


def block(store: Store, name: str, texts: Iterable[str], policy: Policy | None) -> Blocked:
    """Leave URLs out under every variant, for good. `policy` has the mutators, if it loads."""
    with store.write() as connection:
        spellings = Spellings(connection, name, policy)
        found = [spellings.to_block(text) for text in texts]
        by_id = {key_of(url): url for urls, _ in found for url in urls}
        entries = [
            FailureStreak(id_, ALL_VARIANTS, None, BY_HAND, added_at=time.time()) for id_ in by_id
        ]
        with _updating_map(connection, name, by_id):
            save_urls(connection, by_id)
            blocklist.save_streaks(connection, name, entries)
    return Blocked(len(by_id), list(by_id.values()), [text for _, text in found if text])


def unblock(
    store: Store,
    name: str,
    texts: Iterable[str] | None,
    policy: Policy | None = None,
    variant: str | None = None,
) -> int:
    """Take these URLs, or all, off the blocklist. Return how many were on it.

    With `variant`, only that variant's entries go. `EVERY_VARIANT` names those made by hand.
    """
    variant_id = None
    if variant:
        variant_id = ALL_VARIANTS if variant == EVERY_VARIANT else key_of(variant)
    with store.write() as connection:
        entries = blocklist.load_blocklist(connection, name, time.time())
        listed = {url for url, each in entries if variant_id in (None, each.variant_id)}
        spellings = Spellings(connection, name, policy)
        meant = [
            {text} if text in listed else {*spellings.of(text)}
            for text in (listed if texts is None else set(texts))
        ]
        ids = {key_of(url) for urls in meant for url in urls}
        with _updating_map(connection, name, ids):
            blocklist.remove_streaks(connection, name, None if texts is None else ids, variant_id)
    return sum(bool(urls & listed) for urls in meant)


@contextmanager
def _updating_map(connection: Connection, name: str, url_ids: Collection[int]) -> Iterator[None]:
    """After an edit of these URLs' entries, bring the unfinished run's map in line with it."""
    run = unfinished_run(connection, name)
    if run is None:
        yield
        return
    # First, since a worker too locks the run before all else.
    count_blocklist_edit(connection, run.id)
    yield
    for variant in load_variants(connection, run.id):
        blocked = blocklist.blocked_among(connection, name, variant.id, url_ids, time.time())
        batch = MapBatch(connection, run.id, variant.id, run.next_seq)
        batch.load(url_ids)
        for row in filter(None, map(batch.get, url_ids)):
            if row.status in (Status.WAITING, Status.BLOCKLISTED) and row.url_id in blocked:
                row.status, row.reason, row.rule = Status.BLOCKLISTED, blocked[row.url_id], None
            elif row.status == Status.BLOCKLISTED:
                row.status, row.reason = Status.WAITING, "taken off the blocklist"
        batch.save()


def _pages_own_failures(connection: Connection, run_id: int) -> list[UrlFailure]:
    """Leave out what is the host's fault, and what has hit a large share of a site."""
    failures = blocklist.load_failures(connection, run_id)
    failures = [each for each in failures if not Cause.of(each.reason).is_hosts_fault]
    tried = blocklist.count_tried(connection, run_id) if failures else {}
    hit = Counter((each.queue_id, each.variant_id, _fault(each.reason)) for each in failures)
    site_wide = {
        key
        for key, count in hit.items()
        if any(count >= max(least, share * tried[key[:2]]) for least, share in SITE_WIDE)
    }
    notices = {
        f"site-wide {key[2]}": f"{key[2]} hits {hit[key]:,} of a site's {tried[key[:2]]:,} URLs; "
        "that is no page's fault, so the blocklist does not count it"
        for key in site_wide
    }
    save_notices(connection, run_id, notices)
    return [f for f in failures if (f.queue_id, f.variant_id, _fault(f.reason)) not in site_wide]


def _fault(reason: str) -> str:
    """Return a reason without its details, such as a cookie's name or an entry's streak."""
    return re.split(r":| \(", reason, maxsplit=1)[0]


def _is_automatic(entry: FailureStreak) -> bool:
    return entry.added_at is not None and entry.run_id is not None


def _lift(connection: Connection, policy: str, entries: Iterable[FailureStreak]) -> None:
    lifted = [replace(each, added_at=None, expires_at=None) for each in entries]
    blocklist.save_streaks(connection, policy, lifted)
