"""Judges the changes that a run has put off: a suspect one is held, and any other is taken."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from shlex import quote

from crawlpolicy.causes import Cause
from crawlpolicy.policy.sections.sync import Sync
from crawlpolicy.store.database import Connection
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.batch import MapBatch
from crawlpolicy.store.map.variants import load_variants
from crawlpolicy.store.site.documents import ChangeRow, Documents, amend_changes, load_changes
from crawlpolicy.store.site.held import HeldChanges, HeldRow
from crawlpolicy.sync.documents import DocumentStore
from crawlpolicy.sync.non_pages import NEEDS_RENDER
from crawlpolicy.sync.similarity import ALIKE, groups_of, similarity, text_of
from crawlpolicy.sync.suspects import is_empty, message_in, message_of, update_in
from crawlpolicy.text import quoted

FEWEST_ALIKE = 3
SAMPLE_LENGTH = 60
LIKE_HELD = f"{Cause.NO_PAGE}: it says what the pages with suspect changes say"


@dataclass(frozen=True, slots=True)
class Holds:
    """One policy's held changes, within one transaction."""

    connection: Connection
    document_store: DocumentStore
    policy: str

    def settle(self, sync: Sync, run_id: int, *, is_answering: bool) -> str | None:
        """Take what is not suspect, or has lasted. Return a notice if this run holds anything."""
        held = HeldChanges(self.connection, self.policy)
        changes = self._judged(held)
        suspects = sum(change.reason is not None for change in changes)
        total = Documents(self.connection, self.policy).count(with_aliases=True)
        is_healthy = is_answering and 2 * suspects <= total
        kept = []
        for change in changes:
            if change.run_id != run_id:
                continue
            if sync.hold is False and update_in(held, change.url_id).is_blank:
                # An empty response is a failure, and no change.
                continue
            has_lasted = is_healthy and time.time() - change.since >= sync.hold
            if change.reason is None or sync.hold is False or has_lasted:
                self.take(change)
            else:
                kept.append(change)
        if kept:
            self._explain(run_id, {each.url_id: f"{Cause.HELD}: {each.reason}" for each in kept})
            self._withdraw_new_pages(held, kept, run_id)
        return self.notice(kept)

    def take(self, change: HeldRow) -> None:
        update = update_in(HeldChanges(self.connection, self.policy), change.url_id)
        self.document_store.apply_updates(
            self.connection, change.run_id, change.settings_hash, [update], may_hold=False
        )

    def notice(self, changes: Iterable[HeldRow]) -> str | None:
        if not (kept := list(changes)):
            return None
        sample = update_in(HeldChanges(self.connection, self.policy), kept[0].url_id)
        return (
            f"suspect changes are held, and the old documents stay: {len(kept):,}, such as "
            f"{sample.url} ({kept[0].reason}); if they are real, "
            f"crawlpolicy accept {quote(self.policy)} takes them, or with --dry-run lists them"
        )

    def _withdraw_new_pages(self, held: HeldChanges, kept: list[HeldRow], run_id: int) -> None:
        """Undo this run's additions that say what the held changes say."""
        documents = Documents(self.connection, self.policy)
        rows = documents.load(change.url_id for change in kept)
        messages = {
            url_id: message_of(row, update_in(held, url_id)) for url_id, row in rows.items()
        }
        said = list(filter(None, (messages[group[0]] for group in groups_of(messages))))
        changes = load_changes(self.connection, run_id)
        added = [key_of(change.url) for change in changes if change.change == "added"]
        withdrawn = []
        for row in documents.load(added).values():
            content = documents.content(row.url_id)
            # The title may be the page's own, or part of the message.
            readings = [message_in(content, row.url, title) for title in (row.title, "")]
            if any(similarity(one, other) >= ALIKE for one in readings for other in said):
                row.gone_for = LIKE_HELD
                withdrawn.append(row)
        self.document_store.remove(self.connection, None, withdrawn)
        undone = [ChangeRow(row.url, "removed", row.path) for row in withdrawn]
        amend_changes(self.connection, run_id, undone)
        self._explain(run_id, {row.url_id: LIKE_HELD for row in withdrawn})

    def _explain(self, run_id: int, reasons: dict[int, str]) -> None:
        """Put on the map what only the end of the run can tell."""
        for variant in load_variants(self.connection, run_id)[:1]:
            batch = MapBatch(self.connection, run_id, variant.id, 0)
            batch.load(reasons)
            for page in filter(None, map(batch.get, reasons)):
                page.reason, page.rule = reasons[page.url_id], None
            batch.save()

    def _judged(self, held: HeldChanges) -> list[HeldRow]:
        changes = {change.url_id: change for change in held.all()}
        rows = Documents(self.connection, self.policy).load(changes)
        messages, samples = {}, {}
        for url_id, change in changes.items():
            update = update_in(held, url_id)
            if is_empty(update):
                advice = "; try fetch.render" if update.gone_for == NEEDS_RENDER else ""
                change.reason = f"it has lost all its text{advice}"
            elif update.document:
                messages[url_id] = message_of(rows[url_id], update)
                text = text_of(update.document.content) or update.document.title
                samples[url_id] = " ".join(text.split())[:SAMPLE_LENGTH]
        for group in groups_of(messages):
            for url_id in group if len(group) >= FEWEST_ALIKE else ():
                said = quoted(samples[url_id])
                changes[url_id].reason = f"one of {len(group):,} pages that now say {said}"
        held.save(changes.values())
        return list(changes.values())
