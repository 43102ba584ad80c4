"""Text as the search index holds it, and the terms of a question."""

import re
import unicodedata

# These scripts put no space between words. Each character is indexed, and pairs are looked for.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_RUN = re.compile(f"([{_UNSPACED}]+)")
_ACCENT = re.compile("[\u0300-\u036f]")
_STOP_WORDS = frozenset(
    """a about am an and any are as at be been but by can could did do does for from had has have
    how i if in into is it its may me much my no not of on or our s should so t than that the their
    them then there these they this to was we were what when where which who why will with would
    you your""".split()  # noqa: SIM905
)


def indexed(text: str) -> str:
    """Return a text without accents, and with spaces where its script has none."""
    return text if text.isascii() else _CHARACTER.sub(r" \g<0> ", _unaccented(text))


def terms_of(question: str) -> list[str]:
    """Return the words and phrases to look for. They hold only letters, digits and spaces."""
    terms: list[str] = []
    for part in _RUN.sub(r" \1 ", _unaccented(question).lower()).split():
        if _RUN.fullmatch(part):
            letters = "".join(_words(part))
            terms += (" ".join(letters[at : at + 2]) for at in range(len(letters) - 1 or 1))
        else:
            # A name such as `max_wal_size` counts as a whole, and so do its parts.
            words = _words(part)
            terms += words
            if sum(word not in _STOP_WORDS for word in words) > 1:
                terms.append(" ".join(words))
    terms = [term for term in dict.fromkeys(terms) if term.strip()]
    return [term for term in terms if term not in _STOP_WORDS] or terms


def _words(text: str) -> list[str]:
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()


def _unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
