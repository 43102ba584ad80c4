"""Why a URL was skipped or failed.

A reason is stored as `cause: detail`. The values here are part of the store's format, and only the
detail is free to be reworded. Code decides by `Cause.of(reason)`, never by the text.
"""

from enum import StrEnum

HOLD_MARKER = " is held for "
"""The fixed part of a stored warning that a breaker holds a host."""
BY_HAND = "added by hand"
"""The reason of a blocklist entry that a person made."""
REFRESH_TOPIC = "map refresh"
"""The topic of a stored notice that the seeds could not be read again."""
GROWTH_TOPIC = "growing:"
"""How the topic of a stored notice about a growing URL pattern starts."""
HOLDS, PRUNING = "holds", "pruning"
"""The topics of the stored notices about held changes and held removals."""


class Cause(StrEnum):
    """The fixed start of a reason."""

    OTHER = ""
    """The reason of a plug-in, of a cache, or of a URL that was admitted."""

    SCHEME = "scheme"
    TOO_LONG = "too_long"
    OFFSITE = "offsite"
    TRAP = "trap"
    ASSETS = "assets"
    NOFOLLOW = "nofollow"
    UNSAFE = "unsafe"
    REGEX_PATTERNS = "regex_patterns"
    URL_PATTERNS = "url_patterns"
    EXCLUDE = "exclude"
    POLICY_CHANGED = "policy changed"
    UNLISTED = "unlisted"
    RESPELT = "a mutator makes it"

    BUDGET = "budget"
    MAX_PAGES = "max_pages"
    RECRAWL = "recrawl"
    ROBOTS_TXT = "robots_txt"
    ROBOTS_DISALLOWED = "robots_txt: disallowed"
    PRIVATE_ADDRESS = "private_address"
    MIDDLEWARE = "middleware"

    BREAKER = "breaker"
    DNS = "dns"
    CONNECTION = "connection"
    CONNECTION_REFUSED = "connection: refused"
    PROXY = "proxy"
    TLS = "tls"
    TIMEOUT = "timeout"
    TOO_LARGE = "too large"
    BAD_RESPONSE = "bad answer"
    RENDER = "render"
    SESSION = "session"
    REDIRECT_LOOP = "redirect loop"
    TOO_MANY_REDIRECTS = "too many redirects"
    ERROR = "error"

    # Why a URL that was fetched has no document, or no other than before.
    UNCHANGED = "unchanged"
    REWRITTEN = "rewritten"
    DUPLICATE = "duplicate"
    HELD = "held"
    NOINDEX = "noindex"
    CONTENT_SIGNAL = "content_signal"
    FILE_TYPE = "file type"
    UNREADABLE = "unreadable"
    NO_TEXT = "no text"
    NO_PAGE = "no page"
    SELECT = "select"
    """It has a document, but not from `sync.select`."""

    HTTP_401 = "HTTP 401"
    HTTP_403 = "HTTP 403"
    HTTP_404 = "HTTP 404"
    HTTP_408 = "HTTP 408"
    HTTP_429 = "HTTP 429"
    HTTP_500 = "HTTP 500"
    HTTP_4XX = "HTTP 4"
    HTTP_5XX = "HTTP 5"

    @staticmethod
    def of(reason: str | None) -> "Cause":
        """Return the most specific cause that a reason has."""
        reason = reason or ""
        key = reason.partition(":")[0]
        if cause := _BY_VALUE.get(reason) or _BY_VALUE.get(key):
            return cause
        families = (Cause.HTTP_4XX, Cause.HTTP_5XX, Cause.RESPELT)
        return next(filter(key.startswith, families), Cause.OTHER)

    @property
    def is_pattern(self) -> bool:
        """Whether a pattern filter or `exclude` decided."""
        return self in (Cause.REGEX_PATTERNS, Cause.URL_PATTERNS, Cause.EXCLUDE)

    @property
    def is_hosts_fault(self) -> bool:
        """Whether the failure says nothing about the page itself."""
        return self in _HOSTS_FAULTS

    @property
    def means_no_page(self) -> bool:
        """Whether the server said that there is no such page for us, as an overload does not."""
        return self in (Cause.HTTP_401, Cause.HTTP_403, Cause.HTTP_404, Cause.HTTP_4XX)

    @property
    def advice(self) -> str | None:
        """What the user can do about it."""
        return _ADVICE.get(self)


UNLISTED = f"{Cause.UNLISTED}: its sitemap is being read again"
_BY_VALUE = {cause.value: cause for cause in Cause}
_HOSTS_FAULTS = frozenset(
    {Cause.BREAKER, Cause.DNS, Cause.CONNECTION_REFUSED, Cause.PROXY, Cause.HTTP_429}
)
WITHOUT_DOCUMENT = frozenset(
    {
        Cause.NOINDEX,
        Cause.CONTENT_SIGNAL,
        Cause.FILE_TYPE,
        Cause.UNREADABLE,
        Cause.NO_TEXT,
        Cause.NO_PAGE,
    }
)
OF_DOCUMENTS = WITHOUT_DOCUMENT | {Cause.UNCHANGED, Cause.REWRITTEN, Cause.SELECT}
"""The causes that are counted for URLs that were fetched."""
_SERVER_FAILED = "the server failed; look at its logs, or go easier on it under impact"
_NO_CONNECTION = "check that the server is up, and its port"
_ROBOTS = "the site's robots.txt disallows these, or could not be read; the map says which"
_REDIRECTS = "mend the redirects; a site that wants a cookie first needs it under simulation"
_ADVICE = {
    Cause.CONTENT_SIGNAL: "the site says no to this policy's purpose",
    Cause.FILE_TYPE: "pages, text files and PDFs are kept, and Word files with sync.convert",
    Cause.NO_TEXT: "if scripts fill these pages, set fetch.render",
    Cause.UNREADABLE: "the map says why; a document from an earlier run is kept",
    Cause.HTTP_401: "the site wants credentials",
    Cause.HTTP_403: "the site refuses this crawler; ask its owner to allow fetch.user_agent",
    Cause.HTTP_404: "no such page; broken-links lists the pages that link to it, if any",
    Cause.HTTP_429: "the site asks for less; lower concurrency, or add a delay, under impact",
    Cause.HTTP_500: _SERVER_FAILED,
    Cause.HTTP_5XX: _SERVER_FAILED,
    Cause.TRAP: "these lead to copies without end; the map says why, and how to avoid them",
    Cause.TIMEOUT: "raise fetch.timeout, or go easier on the server under impact",
    Cause.TOO_LARGE: "raise fetch.max_size, or deny these URLs",
    Cause.BAD_RESPONSE: "the server sent something broken; the map says what",
    Cause.BREAKER: "the host did not recover; run again later, or raise breaker.give_up_after",
    Cause.PRIVATE_ADDRESS: "to reach it, name it in an allow entry or set fetch.allow_private",
    Cause.DNS: "check the host name's spelling",
    Cause.CONNECTION: _NO_CONNECTION,
    Cause.CONNECTION_REFUSED: _NO_CONNECTION,
    Cause.TLS: "the scheme or the certificate is wrong; the map says which",
    Cause.ROBOTS_TXT: _ROBOTS,
    Cause.ROBOTS_DISALLOWED: "the site's robots.txt forbids it; ask the site's owner to allow "
    "fetch.user_agent there, or start at a page that it allows",
    Cause.HTTP_408: _SERVER_FAILED,
    Cause.HTTP_4XX: "the site refuses the request; open the URL in a browser, and mend or drop it",
    Cause.PROXY: "check fetch.proxy and the proxy variables, and that the proxy is up",
    Cause.SESSION: "check the role's login and its credentials",
    Cause.RENDER: "check the browser and fetch.render; the log has the browser's message",
    Cause.REDIRECT_LOOP: _REDIRECTS,
    Cause.TOO_MANY_REDIRECTS: _REDIRECTS,
}
_SEED_ADVICE = _ADVICE | {
    Cause.HTTP_404: "check the address, under seeds or in the sitemap; if it is right, the site "
    "has lost the page, so run again once it is back",
}
TRIP_ADVICE = (
    "check that the server is up; if the crawl overloads it, lower concurrency or add a delay "
    "under impact"
)


def advice_for(sentence: str | None, *, of_seed: bool = False) -> str | None:
    """Return the advice for the innermost cause that has any.

    A sentence gives a reason in brackets, and that reason may give its own in the same way:
    `URL was skipped (robots_txt: URL could not be read (dns: the host name was not found))`.
    """
    reasons = (part.partition(")")[0] for part in reversed((sentence or "").split(" (")))
    advice = _SEED_ADVICE if of_seed else _ADVICE
    return next(filter(None, (advice.get(Cause.of(reason)) for reason in reasons)), None)
