"""The rules that one robots.txt gives one agent (RFC 9309)."""

import re
from urllib.parse import quote

from protego import Protego

from crawlpolicy.text import wide_encoding

MAX_ROBOTS_BYTES = 512 * 1024

_UTF8_BOM = re.compile(rb"\A\xef(?:\xbb\xbf?)?")  # Also what is left of a mangled one.
_AGENT_LINE = re.compile(r"\s*user(?:-|\s*)agent(?:\s*:|\s)\s*([^#]*)", re.IGNORECASE)
_OTHER_BREAKS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")
# With the misspellings that Protego takes. Any other line would end a group's list of agents.
_KNOWN_LINE = re.compile(r"\s*(?:allow|di[sal]+[oa]w|crawl[- ]delay|site-?map)", re.IGNORECASE)
_US, _OTHER = "us", "other"


class RobotsRules:
    """A parsed robots.txt, as it applies to one user agent."""

    def __init__(self, body: bytes, agent: str) -> None:
        token = re.compile(rf"{re.escape(agent)}(?![\w-])", re.IGNORECASE)
        lines = (_for_protego(line, token) for line in _lines(body))
        self._rules = Protego.parse("\n".join(lines))
        self.crawl_delay: float | None = self._rules.crawl_delay(_US)
        self.sitemaps: tuple[str, ...] = tuple(self._rules.sitemaps)

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, _US)


def _lines(body: bytes) -> list[str]:
    head = body[:MAX_ROBOTS_BYTES]
    if encoding := wide_encoding(head):
        text = head.decode(encoding, "replace").removeprefix("\ufeff")
    else:
        text = _UTF8_BOM.sub(b"", head).decode(errors="replace")
    if len(body) > MAX_ROBOTS_BYTES:  # Half a rule would cover more than the whole one.
        text = text[: max(text.rfind("\n"), text.rfind("\r"), 0)]
    # Only CR and LF end a line, but Protego would also split at these.
    return _OTHER_BREAKS.sub(lambda found: quote(found[0]), text).splitlines()


def _for_protego(line: str, token: re.Pattern[str]) -> str:
    """Decide here whom a group is for: to Protego, `crawl` would also name `crawlpolicy`."""
    found = _AGENT_LINE.match(line)
    if found is None:
        return line if _KNOWN_LINE.match(line) else ""
    if found[1].split()[:1] == ["*"]:
        return "User-agent: *"
    return f"User-agent: {_US if token.match(found[1]) else _OTHER}"
