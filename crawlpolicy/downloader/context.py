"""What crawlpolicy knows about a request, under one key of its `meta`."""

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from scrapy import Request

from crawlpolicy.crawl.visits import Task
from crawlpolicy.fetch.client import RequestKind
from crawlpolicy.fetch.identity import Identity, logging_in
from crawlpolicy.impact.permits import Permit
from crawlpolicy.urls import is_web, resolve

NODE = "crawlpolicy_node"
"""The key of `meta` for the address of the node that a request goes to."""

_KEY = "crawlpolicy"
# What keeps Scrapy's own middlewares from acting on a request of ours.
_LEFT_TO_US = dict.fromkeys(
    ("verbatim_url", "dont_redirect", "dont_retry", "dont_merge_cookies", "handle_httpstatus_all"),
    True,
)
_handed_over: WeakKeyDictionary[Request, Task] = WeakKeyDictionary()


@dataclass(slots=True)
class RequestContext:
    """What a request is for, its permit, and what the middlewares have learnt about it."""

    kind: RequestKind
    task: Task | None = None
    permit: Permit | None = None
    is_host_failure: bool = False
    logins: int = 0
    """How often the role had logged in when the request got its cookies."""
    renewals: int = 0
    is_members: bool | None = None
    part_of: Task | None = None
    """The rendered page that a sub-request is for, if it goes to that page's own origin."""
    render_fault: str | None = None
    replacements: tuple[bytes, ...] = ()
    """The fingerprints of the requests that other middlewares have put in its place."""
    _login_of: Identity | None = field(default_factory=logging_in.get)

    @property
    def identity(self) -> Identity | None:
        """As whom it is sent. Nothing stands for the variant that is being crawled."""
        if task := self.task or self.part_of:
            return task.identity
        return self._login_of if self.kind is RequestKind.LOGIN else None

    @property
    def is_urgent(self) -> bool:
        return self.task is not None and self.task.identity is not None

    @property
    def meta(self) -> dict[str, Any]:
        """What a request of ours carries. Scrapy's HTTP cache never gets robots.txt or a login."""
        is_live = self.kind in (RequestKind.ROBOTS, RequestKind.LOGIN, RequestKind.HEALTH_CHECK)
        return {_KEY: self, **_LEFT_TO_US, **({"dont_cache": True} if is_live else {})}

    @property
    def is_external(self) -> bool:
        return self.kind is RequestKind.EXTERNAL

    @property
    def is_anonymous(self) -> bool:
        is_third_party = self.kind is RequestKind.RESOURCE and self.part_of is None
        return is_third_party or self.kind is RequestKind.ROBOTS

    def request(self, url: str, **options: Any) -> Request:
        """Build a request for exactly this URL, whose retries and redirects are left to us."""
        return Request(url, meta=self.meta, dont_filter=True, **options)


def context_of(request: Request) -> RequestContext | None:
    """Return nothing for a request that other code has made."""
    context: RequestContext | None = request.meta.get(_KEY)
    return context


def task_of(request: Request | None) -> Task | None:
    """Return the task that a page's request was made for, also after `hand_over`."""
    context = context_of(request) if request else None
    return context.task if context else _handed_over.get(request) if request else None


def hand_over(request: Request | None, task: Task) -> None:
    """Make a page's `meta` that of an ordinary request, as a subclass may copy it to its own."""
    assert request is not None
    for key in (_KEY, *_LEFT_TO_US):
        request.meta.pop(key, None)
    request.meta["depth"] = task.depth
    _handed_over[request] = task


def add_context(request: Request) -> RequestContext:
    """Give other code's request a context for the time that it holds a permit."""
    context = request.meta[_KEY] = RequestContext(RequestKind.EXTERNAL)
    return context


def take_permit(request: Request) -> Permit | None:
    """Take the permit off a request, so that no copy of the request can use it again."""
    context = context_of(request)
    if context is None:
        return None
    if context.is_external:
        del request.meta[_KEY]
    permit, context.permit = context.permit, None
    return permit


def web_url_of(request: Request) -> str | None:
    """Return the URL as the rules spell it, or nothing if it is not http(s)."""
    url = request.url if _KEY in request.meta else resolve(request.url)
    return url if url and is_web(url) else None
