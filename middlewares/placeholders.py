"""Puts the secrets into a URL at the last moment, so that only the download handler sees them."""

from scrapy import Request, signals
from scrapy.http import Response

from crawlpolicy.downloader.context import web_url_of
from crawlpolicy.downloader.standalone import Middleware


class PlaceholderMiddleware(Middleware):
    """Downloads a request whose URL has a placeholder. The response has the placeholder too."""

    async def process_request(self, request: Request) -> Response | None:
        crawler, secrets = self.components.crawler, self.components.identity.secrets
        url = web_url_of(request) if secrets else None
        if url is None or (filled := secrets.fill(url)) == url:
            return None
        # A request that a middleware returns would pass the scheduler, and all middlewares again.
        about = {"request": request, "spider": crawler.spider}
        crawler.signals.send_catch_log(signals.request_reached_downloader, **about)
        sent = request.replace(url=filled)
        response = await crawler.engine.downloader.handlers.download_request_async(sent)
        request.meta.update(sent.meta)
        is_same = response.url == sent.url.partition("#")[0]
        shown = request.url.partition("#")[0] if is_same else secrets.hide((response.url,), url)[0]
        response = response.replace(url=shown, request=request)
        crawler.signals.send_catch_log(signals.response_downloaded, response=response, **about)
        return response
