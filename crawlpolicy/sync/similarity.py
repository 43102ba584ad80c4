"""Compares what documents say, in any language."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from heapq import nsmallest
from itertools import islice, pairwise
from zlib import crc32

_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
LINK_TARGET = re.compile(r"\((?<=\]\()<?([^\s()<>]*)[^()\n]*\)")
# In scripts that are written without spaces, each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_DIGIT = re.compile(r"\d")
ALIKE = 0.6
KEYS = 4
LEADERS_PER_KEY = 8

Shingles = frozenset[int]


def text_of(content: bytes) -> str:
    """Return a document without its front matter."""
    return _FRONT_MATTER.sub("", content.decode(errors="replace")).strip()


def words_of(text: str) -> list[str]:
    return _WORD.findall(_comparable(text))


def first_words_of(text: str, most: int) -> list[str]:
    return [word[0] for word in islice(_WORD.finditer(_comparable(text)), most)]


def _comparable(text: str) -> str:
    return LINK_TARGET.sub("", text).casefold()


def numbers_in(words: Iterable[str]) -> list[str]:
    return list(filter(_DIGIT.search, words))


def shingles_of(words: list[str]) -> Shingles:
    """Hash each pair of neighbouring words. Times and request ids are left out."""
    plain = [word for word in words if not _DIGIT.search(word)] or words
    pairs = pairwise(["", *plain, ""]) if plain else ()
    return frozenset(crc32(f"{first} {second}".encode()) for first, second in pairs)


def share_within(part: Shingles, whole: Shingles) -> float:
    return len(part & whole) / len(part) if part else 1.0


def similarity(one: Shingles, other: Shingles) -> float:
    return share_within(one | other, one & other)


def groups_of(texts: Mapping[int, Shingles]) -> list[list[int]]:
    """Group the texts that are alike, in linear time.

    Texts that are alike nearly always share one of their smallest hashes, so a text is compared
    only with the first members of a few groups.
    """
    groups: defaultdict[int, list[int]] = defaultdict(list)
    leaders: defaultdict[int, list[int]] = defaultdict(list)
    for name, text in sorted(texts.items()):
        keys = nsmallest(KEYS, text) or [0]
        near = (each for key in keys for each in leaders[key][-LEADERS_PER_KEY:])
        leader = next((each for each in near if similarity(text, texts[each]) >= ALIKE), name)
        groups[leader].append(name)
        if leader == name:
            for key in keys:
                leaders[key].append(name)
    return list(groups.values())
