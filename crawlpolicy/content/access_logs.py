"""The requests in a web server's log: common, combined or JSON lines, compressed or not."""

import bz2
import gzip
import io
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from frostwork.encoding import bom_encoding

T = TypeVar("T")

MAX_LINE = 16_384

READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)

_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_UNREADABLE = {b"\x28\xb5\x2f\xfd": "zstd", b"PK\x03\x04": "zip"}

_COMMON = re.compile(r'"([A-Z]{3,10}) (\S++)(?: HTTP/[\d.]+)?" (\d{3})\b(.*)')
# Apache's vhost_combined has the host and port before the client's address.
_VIRTUAL_HOST = re.compile(r"([\w.-]+):\d+ [\da-fA-F.:]{3,} ")
_ESCAPED_BYTE = re.compile(r"\\x([\da-fA-F]{2})")

# The names that nginx, Caddy, Traefik, Cloudflare and Google Cloud use, without case or "_".
_METHOD = ("method", "requestmethod", "httpmethod", "clientrequestmethod", "verb")
_TARGET = ("requesturi", "clientrequesturi", "requesturl", "url", "uri", "requestpath", "path")
_QUERY = ("args", "query", "querystring")
_STATUS = ("status", "statuscode", "downstreamstatus", "edgeresponsestatus", "responsecode")
_HOST = ("httphost", "requesthost", "clientrequesthost", "vhost", "host")
_AGENT = ("httpuseragent", "useragent", "requestuseragent", "clientrequestuseragent", "agent")
_WRAPPED = ("log", "message")


class LoggedRequest(NamedTuple):
    """One line of a log. `host` and `agent` are empty where the format has none."""

    method: str
    target: str
    status: str
    host: str
    agent: str


def lines_of(path: Path) -> Iterator[str]:
    """Stream a log's lines. One longer than MAX_LINE comes as empty pieces.

    Raise one of READ_ERRORS where the file cannot be read any further.
    """
    with ExitStack() as stack:
        stream = stack.enter_context(path.open("rb"))
        start = stream.peek(8)
        if name := _format_of(start, _UNREADABLE):
            raise OSError(f"it is a {name} file; unpack it, or use gzip, bzip2 or xz")
        if unpack := _format_of(start, _UNPACKERS):
            stream = stack.enter_context(unpack(stream))
        encoding, _ = bom_encoding(stream.peek(4)[:4]) or ("utf-8", 0)
        text = stack.enter_context(io.TextIOWrapper(stream, encoding, errors="replace"))
        is_cut = False
        while piece := text.readline(MAX_LINE):
            # Rotation by copytruncate leaves a run of NULs before the first line.
            if not (line := piece.replace("\0", "").lstrip("\ufeff")):
                continue
            was_cut, is_cut = is_cut, len(line) == MAX_LINE and not line.endswith("\n")
            yield "" if was_cut or is_cut else line


def _format_of(start: bytes, formats: Mapping[bytes, T]) -> T | None:
    return next((name for magic, name in formats.items() if start.startswith(magic)), None)


def parse_line(line: str) -> LoggedRequest | None:
    if line.lstrip().startswith("{"):
        return _from_json(line)
    if not (found := _COMMON.search(line)):
        return None
    method, target, status, rest = found.groups()
    host = _VIRTUAL_HOST.match(line)
    target = _ESCAPED_BYTE.sub(r"%\1", target) if "\\" in target else target
    return LoggedRequest(method, target, status, host[1] if host else "", rest)


def _from_json(line: str) -> LoggedRequest | None:
    try:
        fields = dict(_flat(json.loads(line)))
    except (ValueError, RecursionError):
        return None

    def first(names: tuple[str, ...]) -> str:
        return next((fields[name] for name in names if fields.get(name, "-") not in ("", "-")), "")

    method, target, query = first(_METHOD), first(_TARGET), first(_QUERY).lstrip("?")
    if len(request := fields.get("request", "").split()) == 3:
        method, target = request[:2]
    elif target and query and "?" not in target:
        target += f"?{query}"
    if not (target and (status := first(_STATUS))):
        # Docker and journald wrap the server's own line.
        return parse_line(inner) if (inner := first(_WRAPPED)) else None
    return LoggedRequest(method or "GET", target, status, first(_HOST), first(_AGENT))


def _flat(record: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the values at any depth, with a response's headers left out."""
    for key, value in record.items():
        name = key.lower().replace("_", "").replace("-", "")
        if not isinstance(value, dict):
            yield name, str(value[0] if value and isinstance(value, list) else value or "")
        elif name != "respheaders":
            yield from _flat(value)
