"""Seed URLs, packed so that a list of millions fits a small machine."""

import marshal
import os
import tempfile
import weakref
import zlib
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from hashlib import blake2b
from itertools import islice, starmap
from pathlib import Path
from typing import Self

from crawlpolicy.urls import origin_of

_BLOCK_URLS = 128
_BLOCKS_IN_MEMORY = 32
_Block = Callable[[], bytes]


@dataclass(frozen=True, slots=True)
class SeedUrl:
    """A URL that a seed lists, with the seed's defaults applied."""

    url: str
    follow_links: bool
    max_pages: int | None
    at: str = field(compare=False)


class _BlockFile:
    """A nameless temporary file, which lasts for as long as one of its blocks is in use."""

    def __init__(self) -> None:
        self._descriptor, name = tempfile.mkstemp(prefix="crawlpolicy-")
        weakref.finalize(self, os.close, self._descriptor).atexit = False
        Path(name).unlink()
        self._size = 0

    def add(self, data: bytes) -> _Block:
        if os.pwrite(self._descriptor, data, self._size) < len(data):
            raise OSError("the disk is full")
        self._size += len(data)
        return partial(self._read, len(data), self._size - len(data))

    def _read(self, size: int, offset: int) -> bytes:
        return os.pread(self._descriptor, size, offset)


class SeedUrls:
    """A list of seed URLs in compressed blocks. Ask `origins` or `limits` rather than read all."""

    def __init__(self, seeds: Iterable[SeedUrl] = ()) -> None:
        self.origins: defaultdict[str, array[int]] = defaultdict(partial(array, "i"))
        """The positions of each origin's URLs, in the order written."""
        self.limits: set[int | None] = set()
        """Each `max_pages` that occurs."""
        self._blocks: list[_Block] = []
        self._file: _BlockFile | None = None
        self._starts = [0]
        rest = iter(seeds)
        while rows := [
            (seed.url, seed.follow_links, seed.max_pages, seed.at)
            for seed in islice(rest, _BLOCK_URLS)
        ]:
            for position, (url, _, limit, _) in enumerate(rows, len(self)):
                self.origins[origin_of(url)].append(position)
                self.limits.add(limit)
            self._blocks.append(self._keep(zlib.compress(marshal.dumps(rows), 1)))
            self._starts.append(len(self) + len(rows))

    def _keep(self, data: bytes) -> _Block:
        if len(self._blocks) >= _BLOCKS_IN_MEMORY:
            with suppress(OSError):  # Without room on disk, the list only takes more memory.
                self._file = self._file or _BlockFile()
                return self._file.add(data)
        return partial(bytes, data)

    @classmethod
    def joined(cls, parts: Sequence[Iterable[SeedUrl]]) -> Self:
        """Join lists. Those that are packed already share their blocks with the result."""
        packed = [part if isinstance(part, cls) else cls(part) for part in parts]
        if len(packed) == 1:
            return packed[0]
        whole = cls()
        for part in packed:
            shifted = len(whole).__add__
            for origin, positions in part.origins.items():
                whole.origins[origin].extend(map(shifted, positions))
            whole.limits |= part.limits
            whole._blocks += part._blocks
            whole._starts += map(shifted, part._starts[1:])
        return whole

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, position: int) -> SeedUrl:
        position = range(len(self))[position]
        block = bisect_right(self._starts, position) - 1
        return SeedUrl(*_unpacked(self._blocks[block])[position - self._starts[block]])

    def __iter__(self) -> Iterator[SeedUrl]:
        for block in self._blocks:
            yield from starmap(SeedUrl, _unpacked(block))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SeedUrls) or len(self) != len(other):
            return False
        return all(ours == theirs for ours, theirs in zip(self, other, strict=True))

    def __hash__(self) -> int:
        return len(self)

    def urls(self) -> Iterator[str]:
        return (row[0] for block in self._blocks for row in _unpacked(block))

    def urls_on(self, origin: str) -> Iterator[str]:
        return (self[position].url for position in self.origins.get(origin, ()))


@lru_cache(maxsize=4)
def _unpacked(block: _Block) -> list[tuple[str, bool, int | None, str]]:
    rows: list[tuple[str, bool, int | None, str]] = marshal.loads(zlib.decompress(block()))
    return rows


class NameIndex:
    """A dict from names to numbers that keeps 16 bytes for each: a digest, and the number."""

    def __init__(self) -> None:
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def get(self, name: str) -> int | None:
        return self._find(name)[0]

    def setdefault(self, name: str, number: int) -> int:
        known, bucket, digest = self._find(name)
        if known is not None:
            return known
        bucket += digest + number.to_bytes(4)
        return number

    def _find(self, name: str) -> tuple[int | None, bytearray, bytes]:
        digest = blake2b(name.encode(), digest_size=12).digest()
        bucket = self._buckets[hash(name) % 4096]
        if (start := bucket.find(digest)) < 0:
            return None, bucket, digest
        return int.from_bytes(bucket[start + 12 : start + 16]), bucket, digest
