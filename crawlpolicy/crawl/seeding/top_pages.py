"""The most visited pages of a site, counted from its access logs."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from crawlpolicy.content.access_logs import READ_ERRORS, LoggedRequest, lines_of, parse_line
from crawlpolicy.scope.seeds import AccessLog
from crawlpolicy.scope.traps import asset_extension
from crawlpolicy.scope.unsafe import is_unsafe_input
from crawlpolicy.urls import host_of, origin_of, resolve, split_origin, without_www

logger = logging.getLogger(__name__)

MAX_LINES = 10_000_000
MAX_COUNTED = 200_000
MAX_TARGET = 1000

_SUCCESS = ("200", "203", "304")
_ABSOLUTE = re.compile(r"https?://([^/?#]*)(/.*)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class TopPages:
    """A log's pages, most visited first, and why some or all of it could not be read."""

    urls: list[str]
    problems: list[str]


def read_top_pages(params: AccessLog.Params, own_agent: str) -> TopPages:
    """Requests by `own_agent` are no visits: counting them would make each run rank the next."""
    problems: list[str] = []
    visits: Counter[str] = Counter()
    site = params.listed[0].url
    host, prefix = without_www(host_of(site)), split_origin(site)[1].partition("?")[0]
    for request in _requests(params.files(), problems):
        is_visit = request.method == "GET" and request.status in _SUCCESS
        if is_visit and own_agent not in request.agent and (target := _page_of(request, host)):
            visits[target] += 1
            if len(visits) > MAX_COUNTED:
                visits = Counter(dict(visits.most_common(MAX_COUNTED // 2)))
    urls: dict[str, None] = {}
    unsafe = 0
    for target, _ in visits.most_common():
        url = resolve(origin_of(site) + target)
        if url is None or is_unsafe_input(origin_of(site) + target):
            unsafe += 1
        elif target.startswith(prefix):
            urls[url] = None
            if len(urls) == params.top:
                break
    logger.info(
        "access log %s: %d pages taken, %d URLs left out as unsafe", params.file, len(urls), unsafe
    )
    if not (urls or problems):
        logger.warning("access log %s has no visitor's successful GET of %s", params.file, site)
    for problem in problems:
        logger.warning("%s", problem)
    return TopPages(list(urls), problems)


def _requests(files: list[Path], problems: list[str]) -> Iterator[LoggedRequest]:
    if not files:
        problems.append("the access log was not read (no file matches)")
    room = MAX_LINES
    for path in files:
        parsed = damaged = 0
        try:
            for line in lines_of(path):
                if (room := room - 1) < 0:
                    why = f"the limit is {MAX_LINES:,} lines"
                    logger.warning(
                        "access log %s: its rest and older files are left: %s", path, why
                    )
                    return
                if request := parse_line(line):
                    parsed += 1
                    yield request
                elif not line.isspace():
                    damaged += 1
        except READ_ERRORS as error:
            if parsed:
                logger.warning("access log %s is damaged after %d lines: %s", path, parsed, error)
            else:
                problems.append(f"access log {path} was not read ({error})")
            continue
        if damaged and not parsed:
            formats = "no line is in the common, combined or JSON format"
            problems.append(f"access log {path} was not read ({formats})")
        elif damaged:
            logger.warning(
                "access log %s: lines skipped, as they are no requests: %d", path, damaged
            )


def _page_of(request: LoggedRequest, host: str) -> str | None:
    target, named = request.target.partition("#")[0], request.host
    if absolute := _ABSOLUTE.match(target):
        named, target = absolute.groups()
    if not target.startswith("/") or len(target) > MAX_TARGET or (named and _host(named) != host):
        return None
    path = target.partition("?")[0]
    return None if path == "/robots.txt" or asset_extension(path) else target


@lru_cache(maxsize=256)
def _host(authority: str) -> str:
    return without_www(re.sub(r":\d+$", "", authority.lower()))
