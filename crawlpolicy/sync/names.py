"""The name of a URL's file.

A plain name can be read back into its URL, so no two URLs share one. Every other name ends in
`~` and a hash of the URL, and no plain name has a `~`. Files end in one of the documents'
suffixes, and no folder below a host's does.
"""

import hashlib
import re
import unicodedata
from urllib.parse import unquote

from crawlpolicy.content.documents.convert import MARKDOWN, SUFFIXES
from crawlpolicy.urls import split_origin

MAX_PATH_BYTES = 200

_MAX_PART_BYTES = 80
_HASH_DIGITS = 12
_INDEX = "index"
_WINDOWS_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)")
_PORT = re.compile(r":(?=\d+$)")


def path_for(url: str, suffix: str, *, unique: bool = False, owner: str = "") -> str:
    """Return a relative POSIX path. `unique` gives a second name, for when the first is taken.

    That name differs for each `owner`.
    """
    origin, target = split_origin(url)
    path, *rest = re.split("([?#])", target, maxsplit=1)
    *folders, name = path.split("/")[1:]
    scheme, _, authority = origin.partition("://")
    host, *port = _PORT.split(authority)

    stem = name.removesuffix(suffix) if name else _INDEX
    # `/a` is a.md and `/a.pdf` is a.pdf, so `/a.md`, and a PDF at `/a`, need a hash.
    is_usual = name != _INDEX and name.endswith(suffix) != (suffix == MARKDOWN)
    parts = [_spell(host), *map(_folder, folders), _spell(stem + "".join(rest))]
    is_plain = is_usual and not rest and parts == [host, *folders, stem]

    parts[0] = "+".join([parts[0], *([] if scheme == "https" else [scheme]), *port])
    plain = "/".join(parts) + suffix
    if is_plain and not unique and plain.isascii() and len(plain) <= MAX_PATH_BYTES:
        return plain
    digest = hashlib.sha256(f"{unique:d}{owner}{url}".encode(errors="surrogatepass")).hexdigest()
    return _fit(parts, f"~{digest[:_HASH_DIGITS]}{suffix}")


def _spell(part: str) -> str:
    """Keep what every file system takes, in the one case that all of them tell apart."""
    text = unicodedata.normalize("NFKC", unquote(part)).casefold()
    kept = "".join(c if c in "._-" or unicodedata.category(c)[0] in "LMN" else " " for c in text)
    cut = "-".join(kept.split()).encode()[:_MAX_PART_BYTES].decode(errors="ignore")
    return _WINDOWS_DEVICE.sub(r"\1_", cut.strip(".")) or "_"


def _folder(part: str) -> str:
    name = _spell(part)
    return f"{name}_" if name.endswith(SUFFIXES) else name


def _fit(parts: list[str], ending: str) -> str:
    """Keep the host, the file's name and as many of the first folders as there is room for."""
    host, *folders, stem = parts
    room = MAX_PATH_BYTES - len(f"{host}/{stem}{ending}".encode())
    kept = []
    for folder in folders:
        room -= len(folder.encode()) + 1
        if room < 0:
            break
        kept.append(folder)
    return "/".join([host, *kept, stem + ending])
