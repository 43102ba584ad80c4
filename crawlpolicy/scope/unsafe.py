"""URLs that a logged-in crawler must not request, because a GET of them may change something.

Whole path segments and parameter names are matched, so an article about logging out is safe.
In doubt a URL is unsafe: a page left cold costs less than a post deleted.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import unquote, unquote_plus, urlsplit

from crawlpolicy.causes import Cause
from crawlpolicy.policy.sections.simulation import Role
from crawlpolicy.policy.source.variables import REDACTED
from crawlpolicy.scope.patterns import RegexList
from crawlpolicy.urls import split_origin

_LOGOUT = re.compile(
    r"(?:(?:account|ajax|auth|customer|do|force|member|my|saml|session|sso|user|wp)s?-?)?"
    r"(?:log|sign)-?(?:out|off)(?:-?(?:all|action|confirm|everywhere|success|user))?"
    r"|end-?session|(?:de|dis)connexion|abmelden|cerrar-sesion"
)
_ADMINISTRATION = re.compile(
    r"(?:wp|site|super|django|rails|active|phpmy)?-?admin(?:istrator|html|cp|-?panel|-ajax|-post)?"
    r"|admin-?[a-z]*\d[a-z\d]*|wp-(?:login|cron|signup|activate)|xmlrpc|back-?office"
    r"|typo3|umbraco|cpanel|modedit"
)
# Ordinary words, which mean the site's own administration only at the top of its path.
_TOP_ADMINISTRATION = re.compile(r"administration|backend|manage|manager|ghost")
# What follows one of these is a name, such as that of WordPress's first author: "admin".
_ARCHIVES = frozenset({"author", "authors", "tag", "tags", "category", "categories"})

_NONCE = re.compile(
    r"(?:.*-|wp)?nonce|.*[cx]srf.*|(?:(?:authenticity|form|security|request-?verification)-?)?token"
    r"|sesskey|form-?key"
)
_JOOMLA_TOKEN = re.compile(r"[\da-f]{32}")
_VERBS = (
    "delete|remove|destroy|trash|untrash|purge|flush|revoke|unsubscribe|unpublish|deactivate"
    "|unapprove|unflag|unfollow|unenrol|impersonate|masquerade|toggle"
)
_ACTION_SEGMENT = re.compile(
    rf"(?:{_VERBS})(?:-?(?:all|account|item|post|user|comment))?|edit|cancel|approve|disable"
    r"|add-?to-?(?:cart|basket|wishlist)|form-key|uenc"
)
_ACTION_PATH = re.compile(
    r"/(?:cart|basket|wishlist|compare|product-compare|node|order)(?:/index)?"
    r"/(?:add|change|clear|empty|update|reorder)/"
)
_ACTION_PARAMETER = re.compile(
    rf"(?:{_VERBS}|cancel|undo|empty|clear)(?:-?(?:all|id|item|cart|order|coupon|post|user))?"
    r"|(?:add-?to|remove-?from)-.+|addtocart|apply-coupon|order-again|wc-ajax|wc-api"
)
_COMMAND_PARAMETER = re.compile(r"(?:.*-)?action2?|act|do|task|op|cmd|mode|method")
_COMMAND_WORD = re.compile(
    rf"(?:{_VERBS}|cancel|approve|activate|publish|update|save|reset|restore|rollback).*"
    r"|del|add|create|edit|clear|empty|enable|disable|install|spam|vote|watch|unwatch|subscribe"
    r"|put|patch|post"
)
# Drupal, OpenCart, Yii, PrestaShop and MediaWiki can carry the path in a parameter.
_ROUTE_PARAMETERS = frozenset({"q", "route", "r", "controller", "title"})
_SCRIPT_SUFFIX = re.compile(r"\.(?:php\d?|aspx?|ashx|jsp|do|action|cgi|pl|cfm|html?|json)$")

# What scanners send, and personal values. A site may answer 200 to any of it.
_PROBE = re.compile(
    r"[\x00-\x1f\x7f<>`\\\ufffd]|\.\.[/;]|/\.\.|^//|/\.(?!well-known/)|[$#%{]\{|\$\(|://|=//|javascript:"
    r"|/etc/passwd|wp-config|phpinfo|/cgi-bin/|\.(?:sql|bak|env|ini|log|old|swp)(?:\?|$)"
    r"|\bunion\b.{1,40}\bselect\b|\b(?:sleep|benchmark|eval|exec|system|md5|concat)\(|/\*"
    r"""|['"][\s+)]*(?:or\b|and\b|--|;)|\b(?:or|and)[\s+]+\d+=\d|[;|][\s+]*(?:cat|wget|curl|sh)\b"""
    r"|[?&;](?:[^=&]*(?:token|secret|passw|session|signature|apikey)[^=&]*|(?:[^=&]*-)?"
    r"(?:key|code|auth|sig|sid|pwd|pass|otp|jwt|e?mail|hash|cmd)|phpsessid|doing-wp-cron)="
    r"|=[^&]*@|/(?:(?:reset|confirm|verify|activate|magic)(?:-[a-z]+)?|password-reset)/[^/]"
)

_Query = list[tuple[str, str]]


def unsafe_reason(url: str) -> str | None:
    parts = urlsplit(url)
    query = list(_parameters(parts.query))
    routes = [value for name, value in query if name in _ROUTE_PARAMETERS]
    paths = [_segments(path) for path in (_plain(parts.path), *routes)]
    segments = [segment for path in paths for segment in _unnamed(path)]
    commands = [value for name, value in query if _COMMAND_PARAMETER.fullmatch(name)]
    words = [word for command in commands for word in re.split(r"[\W_]+", command)]

    if any(map(_LOGOUT.fullmatch, [*segments, *commands, *words, *dict(query)])):
        return f"{Cause.UNSAFE}: looks like a logout"
    if any(map(_ADMINISTRATION.fullmatch, segments)) or _starts_in_administration(paths[0]):
        return f"{Cause.UNSAFE}: looks like administration"
    if _has_nonce(query):
        return f"{Cause.UNSAFE}: looks like an action with a nonce"
    if (
        any(map(_ACTION_SEGMENT.fullmatch, segments))
        or any(_ACTION_PATH.search(f"/{'/'.join(path)}/") for path in paths)
        or any(map(_ACTION_PARAMETER.fullmatch, dict(query)))
        or any(map(_COMMAND_WORD.fullmatch, words))
    ):
        return f"{Cause.UNSAFE}: looks like an action that changes something"
    return None


def is_unsafe_input(url: str) -> bool:
    """Whether a URL that a stranger has asked for looks like an action, a probe or a secret."""
    return bool(_PROBE.search(_plain(split_origin(url)[1])) or unsafe_reason(url))


def _plain(text: str) -> str:
    """One spelling for all. A proxy and the application behind it may each undo an escaping."""
    return unquote(unquote(text)).lower().replace("_", "-")


def _parameters(query: str) -> Iterator[tuple[str, str]]:
    # Splitting at ";" also reads a link whose "&amp;" was escaped twice.
    for pair in re.split("[&;]", query):
        name, _, value = pair.partition("=")
        yield _plain(unquote_plus(name)).partition("[")[0].strip("- "), _plain(value)


def _segments(path: str) -> list[str]:
    bare = (segment.partition(";")[0].strip() for segment in re.split(r"[/\\]", path))
    names = (_SCRIPT_SUFFIX.sub("", segment).removeprefix("special:") for segment in bare)
    return [name for name in names if name]


def _unnamed(path: list[str]) -> list[str]:
    return [segment for before, segment in pairwise(["", *path]) if before not in _ARCHIVES]


def _starts_in_administration(path: list[str]) -> bool:
    return bool(path and _TOP_ADMINISTRATION.fullmatch(path[0]))


def _has_nonce(query: _Query) -> bool:
    return any(
        _NONCE.fullmatch(name) or (value == "1" and _JOOMLA_TOKEN.fullmatch(name))
        for name, value in query
    )


class RoleScope:
    """Decides which URLs a logged-in role must not request."""

    def __init__(self, role: Role) -> None:
        self._allowed = RegexList(role.allow_unsafe) if role.allow_unsafe else None

    def refusal_of(self, url: str) -> str | None:
        if REDACTED in url:
            return f"{Cause.UNSAFE}: the URL held a credential"
        if self._allowed and self._allowed.first_match(url) is not None:
            return None
        return unsafe_reason(url)
