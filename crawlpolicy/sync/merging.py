"""Gives each page one document, at the end of a run or after a change by hand."""

import json
import logging
from collections import defaultdict

from crawlpolicy.store.database import Connection
from crawlpolicy.store.site.documents import ChangeRow, Documents, amend_changes
from crawlpolicy.sync.documents import DocumentStore
from crawlpolicy.sync.duplicates import aliases_among, with_aliases

logger = logging.getLogger(__name__)

MOST_LISTED = 1000
"""A site that answers every URL alike would otherwise make front matter of many megabytes."""


def merge_duplicates(
    connection: Connection, document_store: DocumentStore, policy: str, run_id: int, *, merges: bool
) -> None:
    """Without `merges`, every alias gets its own document back."""
    documents = Documents(connection, policy)
    if not (merges or documents.has_aliases()):
        return
    rows = {row.url_id: row for row in documents.all(with_aliases=True)}
    kept_by = aliases_among(documents, rows.values()) if merges else {}
    urls: defaultdict[int, list[str]] = defaultdict(list)
    for alias, kept in kept_by.items():
        urls[kept].append(rows[alias].url)
    for kept, others in urls.items():
        if len(others) > MOST_LISTED:
            logger.warning(
                "%s has %d duplicates, and its front matter lists only %d",
                *(rows[kept].url, len(others), MOST_LISTED),
            )
    touched, changes = [], []
    for row in rows.values():
        aliases = sorted(urls.get(row.url_id, ()))[:MOST_LISTED]
        state = row.url_id in kept_by, json.dumps(aliases) if aliases else None
        if state == (row.is_alias, row.aliases):
            continue
        if row.url_id in kept_by and not row.is_alias:
            reason = f"a duplicate of {rows[kept_by[row.url_id]].url}"
            changes.append(ChangeRow(row.url, "removed", row.path, reason))
        elif row.is_alias and row.url_id not in kept_by:
            changes.append(ChangeRow(row.url, "added", row.path))
        content = with_aliases(documents.content(row.url_id), row.url, aliases)
        documents.save_contents({row.url_id: content})
        row.is_alias, row.aliases = state
        row.size, row.is_written = len(content), False
        documents.publish([row], {row.url_id: content})
        touched.append(row)
    documents.save(touched)
    amend_changes(connection, run_id, changes)
    document_store.rewrite(touched)
