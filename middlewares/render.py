"""Rendering: a fetched page is loaded in Chromium, and read from there."""

import asyncio

from scrapy import Request, signals
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Response
from scrapy.settings import Settings

from crawlpolicy.content.html.links import is_html
from crawlpolicy.crawl.visits import Phase, Task
from crawlpolicy.downloader.browser.launch import launch_options
from crawlpolicy.downloader.browser.page import PageRenderer, Snapshot
from crawlpolicy.downloader.browser.pool import SharedBrowser
from crawlpolicy.downloader.browser.subrequests import CodeCache, SubRequestFetcher
from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.context import context_of, web_url_of
from crawlpolicy.downloader.errors import CrawlStoppingIgnored, RenderFailed, brief
from crawlpolicy.downloader.headers import declare_encoding, header
from crawlpolicy.downloader.settings import FORCED_PRIORITY
from crawlpolicy.downloader.standalone import Middleware
from crawlpolicy.errors import CannotGoOn
from crawlpolicy.policy.secrets import looks_secret
from crawlpolicy.urls import origin_of


class RenderMiddleware(Middleware):
    """Replaces a fetched page with what the browser makes of it."""

    def __init__(self, components: Components) -> None:
        super().__init__(components)
        self._fetch = components.policy.fetch
        if self._fetch.render is None:
            raise NotConfigured("the policy has no fetch.render")
        self._render = self._fetch.render
        settings = Settings(components.crawler.settings)
        options = launch_options(self._render, settings.getdict("PLAYWRIGHT_LAUNCH_OPTIONS"))
        settings.set("PLAYWRIGHT_LAUNCH_OPTIONS", options, FORCED_PRIORITY)
        self._browser = SharedBrowser(settings)
        self._cache = CodeCache()
        components.crawler.signals.connect(self._browser.close, signals.spider_closed)

    def process_request(self, request: Request) -> None:
        # That a document has not changed says nothing of what its scripts will fetch.
        if self._task_to_render(request):
            request.headers.pop("If-None-Match", None)
            request.headers.pop("If-Modified-Since", None)

    async def process_response(self, request: Request, response: Response) -> Response:
        context, task = context_of(request), self._task_to_render(request)
        if task is None:
            return response
        if context:
            context.render_fault = None
        if response.status != 200 or not is_html(header(response, b"Content-Type"), response.body):
            return response
        declare_encoding(response, self._fetch.encoding)
        snapshot = await self._unless_stopped(request, response, task)
        if context:
            context.render_fault = snapshot.fault
        elif snapshot.fault:
            raise RenderFailed(snapshot.fault)
        return self._rendered(response, snapshot)

    def _task_to_render(self, request: Request) -> Task | None:
        task = context.task if (context := context_of(request)) else None
        if not (context or self.components.has_run) and (url := web_url_of(request)):
            task = Task(url, 0, 0, self.components.identity.variant.name, 0, None, "")
        return (
            task if task and task.phase is Phase.FETCH and self._render.matches(task.url) else None
        )

    async def _unless_stopped(self, request: Request, response: Response, task: Task) -> Snapshot:
        throttle = self.components.throttle
        work = asyncio.create_task(self._load(request, response, task))
        closing = asyncio.create_task(throttle.watch())
        await asyncio.wait([work, closing], return_when=asyncio.FIRST_COMPLETED)
        work.cancel()
        closing.cancel()
        outcome, _ = await asyncio.gather(work, closing, return_exceptions=True)
        if isinstance(outcome, CannotGoOn):
            throttle.close(outcome)
        # Even a finished page may lack what the closed slots have turned away.
        if throttle.is_closed:
            raise CrawlStoppingIgnored
        if isinstance(outcome, Snapshot):
            return outcome
        if isinstance(outcome, RenderFailed):
            raise outcome
        raise RenderFailed(f"the browser failed: {brief(outcome)}", transient=True)

    async def _load(self, request: Request, response: Response, task: Task) -> Snapshot:
        user_agent = (request.headers.get("User-Agent") or b"").decode(errors="replace")
        async with self._browser.context(user_agent) as context:
            for name, value in self.components.identity.variant.cookies.items():
                if value is not None and not looks_secret(name):
                    url = f"{origin_of(task.url)}/"
                    await context.add_cookies([{"name": name, "value": value, "url": url}])
            renderer = PageRenderer(self._render.wait_for, self._fetch.timeout)
            resources = SubRequestFetcher(self.components, task, self._cache)
            return await renderer.load(context, response.replace(url=task.url), resources)

    def _rendered(self, response: Response, snapshot: Snapshot) -> Response:
        body = snapshot.html.encode(errors="replace")
        if len(body) > self._fetch.max_size:
            raise RenderFailed("the page grew past fetch.max_size")
        headers = response.headers.copy()
        headers["Content-Type"] = "text/html; charset=utf-8"
        for name in ("Content-Length", "ETag", "Last-Modified"):
            headers.pop(name, None)
        if snapshot.target:
            headers.setdefault("Refresh", f"0; url={snapshot.target}".encode(errors="replace"))
        return response.replace(
            cls=HtmlResponse,
            body=body,
            headers=headers,
            encoding="utf-8",
            flags=[*response.flags, "rendered"],
        )


class RenderFaultMiddleware:
    """Fails an unfinished page after the session check, as a lost session may be the cause."""

    def process_response(self, request: Request, response: Response) -> Response:
        if (context := context_of(request)) and context.render_fault:
            raise RenderFailed(context.render_fault)
        return response
