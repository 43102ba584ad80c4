"""Tells a change that may be a bad day at the site, and stores it until it is judged."""

import time
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from pydantic import ConfigDict, TypeAdapter

from crawlpolicy.causes import Cause
from crawlpolicy.store.site.documents import DocumentRow, Documents
from crawlpolicy.store.site.held import HeldChanges, HeldRow
from crawlpolicy.sync.similarity import (
    ALIKE,
    Shingles,
    share_within,
    shingles_of,
    similarity,
    text_of,
    words_of,
)
from crawlpolicy.sync.updates import DocumentUpdate

LEAST_KEPT = 0.5
MOST_COMPARED = 20_000

# A dataclass takes pydantic's settings only from a type around it.
_STORED = TypeAdapter(
    tuple[DocumentUpdate], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
)


def update_in(held: HeldChanges, url_id: int) -> DocumentUpdate:
    return _STORED.validate_json(held.answer(url_id))[0]


def is_empty(update: DocumentUpdate) -> bool:
    cause = Cause.of(update.gone_for)
    if cause is Cause.NOINDEX and update.document:
        return not text_of(update.document.content)
    return cause is Cause.NO_TEXT


def loses_text(
    documents: Documents, row: DocumentRow, update: DocumentUpdate, settings_hash: str
) -> bool:
    document = update.document
    if document is None or not document.is_text or document.hash == row.hash:
        return False
    old = shingles_of(words_of(text_of(documents.content(row.url_id))))
    if not old:
        return False
    new = shingles_of(words_of(text_of(document.content)))
    # Other settings, or another converter, may choose less of the very same page.
    if new and row.settings_hash != settings_hash and share_within(new, old) >= ALIKE:
        return False
    return is_empty(update) or share_within(old, new) < LEAST_KEPT


def message_of(row: DocumentRow, update: DocumentUpdate) -> Shingles:
    """Return what an answer says, apart from the page's own title and address."""
    if Cause.of(update.gone_for) is Cause.NO_PAGE:
        # Stubs that forward to different pages do not say the same thing.
        return shingles_of([str(update.gone_for)])
    return message_in(update.document.content if update.document else b"", row.url, row.title)


def message_in(content: bytes, url: str, title: str) -> Shingles:
    path = unquote(urlsplit(url).path)
    text = text_of(content)[:MOST_COMPARED]
    text = text.replace(url, "").replace(path if path != "/" else url, " ")
    own = set(words_of(title))
    lines = (words for words in map(words_of, text.splitlines()) if not own.issuperset(words))
    return shingles_of([word for words in lines for word in words])


def defer(
    held: HeldChanges, run_id: int, settings_hash: str, row: DocumentRow, update: DocumentUpdate
) -> None:
    """Put a change off until the run ends. One that was held already keeps its age."""
    change = HeldRow(row.url_id, run_id, settings_hash, time.time())
    before = held.get(row.url_id) if row.is_held else None
    if before:
        said = message_of(row, update_in(held, row.url_id))
        if similarity(said, message_of(row, update)) >= ALIKE:
            change.since, change.reason = before.since, before.reason
    held.add(change, _STORED.dump_json((replace(update, split=None),)))
    row.is_held, row.gone_in, row.gone_for = True, None, None
