"""Hiding the credentials in a policy that does not load.

The schema cannot say where they are then, so this goes by keys and indentation, and errs on the
side of hiding.
"""

import re
from collections.abc import Iterator

from crawlpolicy.policy.secrets import Credential, looks_secret, redact_yaml
from crawlpolicy.policy.source.lines import SourceLine

_HOLDERS = frozenset({"fields", "header", "headers", "login", "notify", "proxy"})
_KEY = re.compile(r"""(?<![^\s{,\[])["']?([\w-]+)["']?[ \t]*[:=](?!//)[ \t]*""")
_OWN_KEY = re.compile(r"""[ \t]*(- +)?(["']?[\w-]+["']?:([ \t]+|$))?""")


def redact_unchecked(text: str) -> str:
    credentials = [
        Credential(text[start:end], _source_line(text, start, end)) for start, end in _spans(text)
    ]
    return redact_yaml(text, credentials)


def _source_line(text: str, start: int, end: int) -> SourceLine:
    return SourceLine(span=(start, end), variables=tuple(re.findall(r"\$\{(\w+)", text[start:end])))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield what follows each key that may hold a secret, on its line and those nested in it."""
    offset, holder, open_braces, takes_list = 0, None, 0, False
    for line in text.split("\n"):
        content = line.expandtabs().lstrip()
        indent, start = len(line.expandtabs()) - len(content), None
        if content and not content.startswith("#"):
            # A list's dashes may stand in the column of its key.
            is_item = indent == holder and takes_list and content.startswith("-")
            if holder is not None and (indent > holder or is_item or open_braces > 0):
                start = own.end() if (own := _OWN_KEY.match(line)) else 0
            elif key := next(filter(_may_hold_secret, _KEY.finditer(line)), None):
                holder, start, open_braces = indent, key.end(), 0
                takes_list = not content.startswith("-")
            else:
                holder = None
        if start is not None:
            open_braces += line.count("{", start) - line.count("}", start)
            if start < len(line.rstrip()):
                yield offset + start, offset + len(line.rstrip())
        offset += len(line) + 1


def _may_hold_secret(key: re.Match[str]) -> bool:
    return looks_secret(key[1]) or key[1].lower() in _HOLDERS
