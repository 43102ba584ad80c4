"""Recognises a 200 that is no page: an error, a stub that forwards, or an empty shell."""

import re
from dataclasses import replace

from crawlpolicy.causes import Cause
from crawlpolicy.sync.similarity import first_words_of, text_of, words_of
from crawlpolicy.sync.updates import DocumentUpdate

MOST_ERROR_WORDS = 80
MOST_STUB_WORDS = 40
NO_TEXT = f"{Cause.NO_TEXT}: the page is empty"
NEEDS_RENDER = f"{NO_TEXT} but for scripts; try fetch.render"

_SCRIPT = re.compile(rb"<script\b", re.IGNORECASE)
_TITLE_PARTS = re.compile(r"\s[-\u2013\u2014\xb7\xbb]\s|\||::")
_NOT_FOUND = re.compile(
    r"(?:oops |sorry )?(?:http |error |fehler |erreur |erro |errore )?(?:404 ?)?(?:error ?)?"
    r"(?:(?:page |file )?not found|(?:seite )?nicht gefunden|page (?:introuvable|non trouvée)"
    r"|página (?:no|não) encontrada|pagina (?:non trovata|niet gevonden))?(?: 404)?"
)
_PLACEHOLDER = re.compile(r"(?:loading)?|.{0,40}\b(?:enable|requires?) javascript\b.{0,60}")


def screened(update: DocumentUpdate, body: bytes, refresh: str | None) -> DocumentUpdate:
    """Mark an update whose document is no page. `refresh` is where a meta refresh leads."""
    document = update.document
    if document is None or not document.is_text:
        return update
    text = text_of(document.content)
    words = first_words_of(text[:20_000], MOST_ERROR_WORDS + 1)
    if refresh and len(words) <= MOST_STUB_WORDS:
        reason = f"{Cause.NO_PAGE}: it only forwards to {refresh}"
    elif len(words) <= MOST_ERROR_WORDS and _says_not_found(document.title):
        reason = f"{Cause.NO_PAGE}: its title says that it was not found"
    elif not text:
        reason = NEEDS_RENDER if _SCRIPT.search(body) else NO_TEXT
    elif "![" not in text and _PLACEHOLDER.fullmatch(" ".join(words)) and _SCRIPT.search(body):
        reason = NEEDS_RENDER
    else:
        return update
    return replace(update, gone_for=reason, reason=reason)


def _says_not_found(title: str) -> bool:
    """The site's name may stand beside it. A page about the error has more in its title."""
    parts = (" ".join(words_of(part)) for part in _TITLE_PARTS.split(title))
    return any(part and _NOT_FOUND.fullmatch(part) for part in parts)
