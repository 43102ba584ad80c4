"""The pages of the WCXB data set, their split by site, and the score of a document."""

import hashlib
import json
import lzma
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

_IMAGE = re.compile(r"!\[(?:\\.|[^\]\\])*\]\([^)]*\)")
_TARGET = re.compile(r"\]\([^)]*\)")


@dataclass(frozen=True, slots=True)
class Sample:
    """A real page, and the text that reviewers took for its main content."""

    url: str
    kind: str
    html: str
    answer: str
    site: int

    @property
    def is_held_out(self) -> bool:
        return self.site % 3 == 0


def read_samples(path: Path) -> Iterator[Sample]:
    with lzma.open(path / "pages.jsonl.xz" if path.is_dir() else path) as lines:
        for page in map(json.loads, lines):
            host = (urlsplit(page["url"] or "").hostname or str(page["id"])).removeprefix("www.")
            site = int(hashlib.sha256(host.encode()).hexdigest(), 16)
            url = page["url"] or "https://example.com/"
            yield Sample(url, page["type"], page["html"], page["main_content"] or "", site)


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def f1(markdown: str, answer: str) -> float:
    """Compare two bags of words. Images and link targets do not count."""
    found = Counter(words(_TARGET.sub("]", _IMAGE.sub("", markdown))))
    wanted = Counter(words(answer))
    total = found.total() + wanted.total()
    return 2 * (found & wanted).total() / total if total else 1.0
