"""The rules that one robots.txt gives one agent (RFC 9309)."""

import codecs
import re

from protego import Protego

MAX_ROBOTS_BYTES = 512 * 1024

_UTF8_BOM = re.compile(rb"\A\xef(?:\xbb\xbf?)?")  # Also what is left of a mangled one.
_AGENT_LINE = re.compile(r"\s*user(?:-|\s*)agent(?:\s*:|\s)\s*([^#]*)", re.IGNORECASE)
_US, _OTHER = "us", "other"


class RobotsRules:
    def __init__(self, body: bytes, agent: str) -> None:
        token = re.compile(rf"{re.escape(agent)}(?![\w-])", re.IGNORECASE)
        lines = (_with_plain_agent(line, token) for line in _lines(body))
        self._rules = Protego.parse("\n".join(lines))
        self.crawl_delay: float | None = self._rules.crawl_delay(_US)
        self.sitemaps: tuple[str, ...] = tuple(self._rules.sitemaps)

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, _US)


def _lines(body: bytes) -> list[str]:
    head = body[:MAX_ROBOTS_BYTES]
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = head.decode("utf-16", "replace")
    else:
        text = _UTF8_BOM.sub(b"", head).decode(errors="replace")
    if len(body) > MAX_ROBOTS_BYTES:  # Half a rule would cover more than the whole one.
        text = text[: max(text.rfind("\n"), text.rfind("\r"), 0)]
    return text.splitlines()


def _with_plain_agent(line: str, token: re.Pattern[str]) -> str:
    """Decide here whom a group is for: to Protego, `crawl` would also name `crawlpolicy`."""
    found = _AGENT_LINE.match(line)
    if found is None:
        return line
    if found[1].split()[:1] == ["*"]:
        return "User-agent: *"
    return f"User-agent: {_US if token.match(found[1]) else _OTHER}"
