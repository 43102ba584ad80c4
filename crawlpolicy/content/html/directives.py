"""What a page asks of robots, in its meta tags and its X-Robots-Tag headers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_PREFIX = re.compile(r"\s*([\w*-]+)\s*:(.*)", re.DOTALL)
# These look like an agent's prefix, and `max-image-preview: none` is not `none`.
_TAKE_A_VALUE = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}


@dataclass(frozen=True, slots=True)
class Directives:
    noindex: bool
    nofollow: bool


def read_directives(
    headers: Iterable[str], metas: Iterable[tuple[str, str]], agent: str
) -> Directives:
    """Combine X-Robots-Tag values and meta (name, content) pairs. The strictest wins."""
    agent = agent.lower()
    lists = [*headers, *(text for name, text in metas if name.strip().lower() in ("robots", agent))]
    words = {word for text in lists for word in _words_for(agent, text.lower())}
    return Directives(
        noindex="noindex" in words or "none" in words,
        nofollow="nofollow" in words or "none" in words,
    )


def _words_for(agent: str, text: str) -> Iterator[str]:
    addressed = True
    for part in text.replace(";", ",").split(","):
        words = part
        if prefixed := _PREFIX.match(part):
            name, words = prefixed.groups()
            if name in _TAKE_A_VALUE:
                continue
            addressed = name in (agent, "robots", "*")
        if addressed and ":" not in words:
            yield from words.split()
