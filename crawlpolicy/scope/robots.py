"""The rules that one robots.txt gives one agent (RFC 9309)."""

import re
from string import punctuation
from urllib.parse import quote

from protego import Protego

from crawlpolicy.scope.content_signal import read_signals
from crawlpolicy.text import wide_encoding
from crawlpolicy.urls import split_origin

MAX_ROBOTS_BYTES = 512 * 1024

_UTF8_BOM = re.compile(rb"\A\xef(?:\xbb\xbf?)?")  # Also what is left of a mangled one.
_AGENT_LINE = re.compile(r"\s*user(?:-|\s*)agent(?:\s*:|\s)\s*([^#]*)", re.IGNORECASE)
_OTHER_BREAKS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")
# With the misspellings that Protego takes. Any other line would end a group's list of agents.
_KNOWN_LINE = re.compile(r"\s*(?:allow|di[sal]+[oa]w|crawl[- ]delay|site-?map)", re.IGNORECASE)
_SIGNAL_LINE = re.compile(r"\s*content-signal\s*:\s*(/[^\s#]*)?([^#]*)", re.IGNORECASE)
_US, _OTHER = "us", "other"


class RobotsRules:
    """A parsed robots.txt, as it applies to one user agent."""

    def __init__(self, body: bytes, agent: str) -> None:
        token = re.compile(rf"{re.escape(agent)}(?![\w-])", re.IGNORECASE)
        lines = _lines(body)
        self._rules = Protego.parse("\n".join(_for_protego(line, token) for line in lines))
        self._signals = _signals_for_us(lines, token)
        self.crawl_delay: float | None = self._rules.crawl_delay(_US)
        self.sitemaps: tuple[str, ...] = tuple(self._rules.sitemaps)

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, _US)

    def content_signals(self, url: str) -> dict[str, bool]:
        """Tell for each purpose that the file names for this URL whether it is allowed."""
        target, signals = split_origin(url)[1], {}
        for path, given in self._signals:
            if target.startswith(path):
                signals.update(given)
        return signals


def _signals_for_us(lines: list[str], token: re.Pattern[str]) -> list[tuple[str, dict[str, bool]]]:
    """Return paths and their signals, the weakest first: a named agent and a longer path win."""
    values: dict[tuple[bool, str], list[str]] = {}
    agents, is_naming = {"*"}, False
    for line in lines:
        if signal := _SIGNAL_LINE.match(line):
            is_naming = False
            if agents != {_OTHER}:
                path = quote((signal[1] or "/").rstrip("*"), safe=punctuation)
                values.setdefault((_US in agents, path), []).append(signal[2])
        elif _AGENT_LINE.match(line):
            agents = (agents if is_naming else set()) | {_for_protego(line, token).split()[1]}
            is_naming = True
        elif _KNOWN_LINE.match(line):
            is_naming = False
    return [(path, read_signals(",".join(given))) for (_, path), given in sorted(values.items())]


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
