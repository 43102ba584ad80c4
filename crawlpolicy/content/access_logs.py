"""The requests in a web server's log: common, combined or JSON lines, gzipped or not."""

import gzip
import io
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from frostwork.encoding import bom_encoding

MAX_LINE = 16_384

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


class LoggedRequest(NamedTuple):
    """One line of a log. `host` and `agent` are empty where the format has none."""

    method: str
    target: str
    status: str
    host: str
    agent: str


def lines_of(path: Path) -> Iterator[str]:
    """Stream a log's lines. One longer than MAX_LINE comes as empty pieces."""
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        is_packed = file.peek(2).startswith(b"\x1f\x8b")
        stream = stack.enter_context(gzip.GzipFile(fileobj=file)) if is_packed else file
        encoding, _ = bom_encoding(stream.peek(4)[:4]) or ("utf-8", 0)
        text = stack.enter_context(io.TextIOWrapper(stream, encoding, errors="replace"))
        is_cut = False
        while piece := text.readline(MAX_LINE):
            # Rotation by copytruncate leaves a run of NULs before the first line.
            line = piece.replace("\0", "").lstrip("\ufeff")
            was_cut, is_cut = is_cut, len(line) == MAX_LINE and not line.endswith("\n")
            yield "" if was_cut or is_cut else line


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
        return None
    return LoggedRequest(method or "GET", target, status, first(_HOST), first(_AGENT))


def _flat(record: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the values at any depth, with a response's headers left out."""
    for key, value in record.items():
        name = key.lower().replace("_", "").replace("-", "")
        if not isinstance(value, dict):
            yield name, str(value[0] if value and isinstance(value, list) else value or "")
        elif name != "respheaders":
            yield from _flat(value)
