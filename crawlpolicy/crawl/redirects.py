"""Redirect chains: where they loop, when they are too long, and the cookies set along them."""

from collections.abc import Mapping

from crawlpolicy.crawl.admission import Admission
from crawlpolicy.crawl.visits import Visit
from crawlpolicy.policy.urls import host_of, is_web
from crawlpolicy.store.pages import Outlinks
from crawlpolicy.store.sheet import MapRow, Sheet
from crawlpolicy.store.states import Status

MAX_REDIRECTS = 20
REMEMBERED_JARS = 10_000


class Redirects:
    def __init__(self, admission: Admission, *, is_warming: bool) -> None:
        self._is_warming = is_warming
        self._admission = admission
        # By the URL that they are for. Never stored: a resumed chain earns them again.
        self._jars: dict[int, Mapping[str, str]] = {}

    def cookies_for(self, url_id: int) -> Mapping[str, str]:
        return self._jars.get(url_id, {})

    def follow(self, sheet: Sheet, row: MapRow, visit: Visit, url: str) -> MapRow | None:
        """Admit the target of a redirect and return its row, or fail the chain."""
        if row.hops >= MAX_REDIRECTS:
            _fail([row], visit, f"too many redirects: more than {MAX_REDIRECTS} in a row")
            return None
        finds = self._admission.finds_on(row, Outlinks(redirect=(url,)))
        (target,) = self._admission.admit(sheet, finds)
        row.redirect_id = target.url_id
        same_host = is_web(target.url) and host_of(target.url) == host_of(row.url)
        jar = {**visit.task.cookies, **visit.cookies} if same_host else {}
        if loop := _loop_through(sheet, row, target):
            if jar.keys() <= self.cookies_for(target.url_id).keys():
                _fail(loop, visit, f"redirect loop: back to {target.url}")
                return None
            # A new cookie may be what the page was waiting for.
            target.hops, target.reason = row.hops + 1, "asked again with the cookie that it set"
            self._admission.enqueue(target)
        # A stray cookie would warm another copy than visitors get, so only a loop earns one then.
        if jar and target.status == Status.WAITING and (loop or not self._is_warming):
            if len(self._jars) > REMEMBERED_JARS:
                del self._jars[next(iter(self._jars))]
            self._jars[target.url_id] = jar
        return target


def _loop_through(sheet: Sheet, start: MapRow, target: MapRow) -> list[MapRow]:
    """Return the rows of the loop that a redirect closes, if it closes one."""
    chain, row = [start], target
    while row is not start:
        if row.status != Status.REDIRECTED or row.redirect_id is None or len(chain) > MAX_REDIRECTS:
            return []
        chain.append(row)
        sheet.load([row.redirect_id])
        row = sheet.get(row.redirect_id) or start
    return chain


def _fail(rows: list[MapRow], visit: Visit, reason: str) -> None:
    visit.status, visit.reason = Status.FAILED, reason
    for row in rows:
        row.status, row.reason, row.rule = Status.FAILED, reason, None
