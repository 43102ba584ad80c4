"""From a response, or the lack of one, to a visit."""

import asyncio
import logging
import re
import time
import zlib
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from scrapy.http import Response

from crawlpolicy.causes import Cause
from crawlpolicy.content.headers.cache import CacheStatus, is_personal, likely_cause, varies_on
from crawlpolicy.content.headers.cookies import cookies_set_by
from crawlpolicy.content.html.links import MAX_LINKS, Links, is_html, read_links, redirect_target
from crawlpolicy.crawl.visits import CacheObservation, PageContent, Phase, Task, Visit
from crawlpolicy.downloader.client import cache_result_of, download, redirect_of
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.context import RequestContext, context_of
from crawlpolicy.downloader.errors import explain
from crawlpolicy.downloader.headers import (
    all_headers,
    declare_encoding,
    header,
    header_lines,
    retry_after,
)
from crawlpolicy.fetch.client import (
    REDIRECT_CODES,
    BlockedError,
    FetchError,
    RequestKind,
    is_transient,
    status_reason,
)
from crawlpolicy.fetch.secrets import Secrets
from crawlpolicy.fetch.services import Services
from crawlpolicy.policy.schema import Policy
from crawlpolicy.scope.filters import Recrawl
from crawlpolicy.scope.scope import Scope
from crawlpolicy.store.states import Status

logger = logging.getLogger(__name__)

# The scanner lets go of the GIL, so a long page is worth the way to another core and back.
LONG_PAGE_BYTES = 40_000
_READER = ThreadPoolExecutor(1, "links")

_REFRESH = re.compile(rb"""[\d.\s]*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)


async def send_task(components: Components, task: Task) -> Visit:
    """Request a page that does not come from the frontier. It makes no item."""
    context = RequestContext(RequestKind.PAGE, task)
    try:
        response = await download(components.crawler, context.request(task.url), context)
    except FetchError as error:
        visit = visit_of_error(task, error.__cause__ or error)
    else:
        visit = await read_visit(task, response, components)
    return replace(visit, is_host_failure=context.is_host_failure)


def is_quick_to_read(response: Response, policy: Policy) -> bool:
    """Whether `quick_visit` gives all that `read_visit` would, without holding up the loop."""
    return len(response.body) <= LONG_PAGE_BYTES and not policy.cache


def quick_visit(task: Task, response: Response, services: Services) -> Visit:
    read = _link_reader(task, response, services)
    return _visit(task, response, services, read() if read else None, None)


async def read_visit(task: Task, response: Response, services: Services) -> Visit:
    links = observation = None
    if read := _link_reader(task, response, services):
        is_long = len(response.body) > LONG_PAGE_BYTES
        links = await asyncio.wrap_future(_READER.submit(read)) if is_long else read()
    if services.policy.cache and _is_fetched(response):
        observation = await _observation(task, response, services)
    return _visit(task, response, services, links, observation)


def _is_fetched(response: Response) -> bool:
    return 200 <= response.status < 300 or response.status == 304


def _is_first(task: Task) -> bool:
    return task.phase is Phase.FETCH and task.identity is None


def _visit(
    task: Task,
    response: Response,
    services: Services,
    links: Links | None,
    observation: CacheObservation | None,
) -> Visit:
    code, policy, secrets = response.status, services.policy, services.identity.secrets
    needs_content = _is_first(task) and (policy.sync or policy.labels)
    visit = partial(
        Visit,
        task,
        http_status=code,
        fetched_at=time.time(),
        elapsed=response.meta.get("download_latency"),
        page=PageContent(_headers(response, secrets), response.body) if needs_content else None,
    )
    if _is_fetched(response):
        return visit(
            Status.FETCHED,
            body_hash=zlib.crc32(response.body) if policy.filters_of(Recrawl.Params) else None,
            links=links and _without_secrets(links, secrets, task.url),
            observation=observation,
        )
    if target := redirect_of(response):
        (target,) = secrets.hide((target,), task.url)
        return visit(
            Status.REDIRECTED,
            f"HTTP {code}: to {target[:2000]}",
            redirect=target,
            cookies=cookies_set_by(header_lines(response, b"Set-Cookie")),
            retry_after=retry_after(response) or 0.0,
        )
    if code in REDIRECT_CODES:
        return visit(Status.FAILED, f"{Cause.BAD_RESPONSE}: HTTP {code} without a valid Location")
    reason = status_reason(code, response.body, header(response, b"WWW-Authenticate"))
    return visit(Status.FAILED, reason, is_transient(code))


def visit_of_error(task: Task, error: BaseException) -> Visit:
    cause = explain(error)
    if isinstance(cause, BlockedError):
        return Visit(task, Status.SKIPPED, str(cause))
    return Visit(task, Status.FAILED, str(cause), cause.transient, fetched_at=time.time())


async def _observation(task: Task, response: Response, services: Services) -> CacheObservation:
    headers, request = _headers(response, services.identity.secrets), response.request
    context, identity = request and context_of(request), task.identity or services.identity
    # Through a tunnel, a proxy sees no response.
    is_proxied = bool(request and request.meta.get("proxy")) and task.url.startswith("http:")
    result = cache_result_of(headers, services.policy, is_proxied=is_proxied)
    is_own = identity.variant.role is not None and not task.as_guest and is_personal(headers)
    if result.status is CacheStatus.MISS and is_own:
        # A second request would only have the origin render it again.
        result = replace(result, status=CacheStatus.UNCACHEABLE, cause=likely_cause(headers))
    elif result.is_inner_hit and task.phase is Phase.VERIFY:
        result = replace(result, status=CacheStatus.HIT)
    elif result.cause and not is_own and task.is_refreshing and identity.refresh_headers(task.url):
        # nginx reports BYPASS for a request that renews its copy.
        result = replace(result, status=CacheStatus.MISS, cause=None)
    second_copy: Mapping[str, str] = {}
    if task.phase is Phase.FETCH:
        second_copy = await services.guest_mode.cookies_for(task.url, response.body, identity)
    return CacheObservation(
        result=result,
        cause=result.cause or likely_cause(headers),
        varies_on=varies_on(headers),
        is_html=is_html(headers.get("content-type", ""), response.body),
        is_members=context.is_members if context else None,
        digest=hash(response.body),
        is_personal=is_own,
        second_copy=second_copy,
    )


def _headers(response: Response, secrets: Secrets) -> dict[str, str]:
    """A site may repeat a secret in a header that is stored, such as `ETag` or a purge tag."""
    headers = all_headers(response)
    if not secrets:
        return headers
    return {name: secrets.redact_distinct(value) for name, value in headers.items()}


def _without_secrets(links: Links, secrets: Secrets, page: str) -> Links:
    if not secrets:
        return links
    plain, nofollow, embedded = (
        secrets.hide(urls, page) for urls in (links.plain, links.nofollow, links.embedded)
    )
    return replace(
        links,
        plain=plain,
        nofollow=nofollow,
        embedded=embedded,
        pagination=secrets.hide(links.pagination, page),
        assets={kind: secrets.hide(urls, page) for kind, urls in links.assets.items()},
    )


def _link_reader(task: Task, response: Response, services: Services) -> Callable[[], Links] | None:
    """Settle the response's encoding, and return what reads its links, if they are wanted."""
    if "rendered" not in response.flags:
        declare_encoding(response, services.policy.fetch.encoding)
    if not (_is_first(task) and _is_fetched(response)):
        return None
    return partial(_links_of, task, response, services.policy, services.scope)


def _links_of(task: Task, response: Response, policy: Policy, scope: Scope) -> Links:
    links = read_links(
        response.body,
        response.url,
        header(response, b"Content-Type"),
        header_lines(response, b"X-Robots-Tag"),
        agent=policy.fetch.agent,
        embedded=policy.links.assets,
        fragments=scope.fragments_of is not None,
        pagination=bool(policy.cache and policy.cache.pagination),
        assets=bool(policy.cache and policy.cache.assets),
        loaded_as=task.loaded_as,
    )
    if links.truncated:
        limits = f"{MAX_LINKS:,} links, or of their size, or of tags"
        logger.warning("%s is past the limit of %s; the rest is ignored", response.url, limits)
    refresh = _REFRESH.match(header(response, b"Refresh").encode("latin-1"))
    if refresh and (target := redirect_target(refresh[1], response.url)):
        return replace(links, plain=(target, *links.plain))
    return links
