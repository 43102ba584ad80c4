"""What keeps the policy in force when the project has a download handler of its own."""

from scrapy import Request
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from w3lib.url import canonicalize_url

from crawlpolicy.downloader.components import Components
from crawlpolicy.downloader.context import context_of
from crawlpolicy.downloader.standalone import Middleware
from crawlpolicy.urls import host_of


class OtherHandlerMiddleware(Middleware):
    """Makes another handler's response to one of the crawl's requests look like our handler's."""

    def process_request(self, request: Request) -> None:
        if request.meta.get("impersonate"):
            # scrapy-impersonate reads none of Scrapy's settings for these.
            fetch = self.components.policy.fetch
            ours = {"timeout": request.meta.get("download_timeout", fetch.timeout)}
            ours |= {} if fetch.verify_tls else {"verify": False}
            request.meta["impersonate_args"] = ours | request.meta.get("impersonate_args", {})

    def process_response(self, request: Request, response: Response) -> Response:
        context = context_of(request)
        if context is None or context.is_external or response.url == request.url:
            return response
        if canonicalize_url(response.url) == canonicalize_url(request.url):
            return response.replace(url=request.url.partition("#")[0])
        # The handler has followed a redirect. Its target has yet to pass the scope and robots.txt.
        return Response(request.url, status=302, headers={"Location": response.url})


class ZyteApiMiddleware(Middleware):
    """Asks Zyte API to leave redirects to us, and gives it the cookies in the form that it takes.

    scrapy-zyte-api drops a Cookie header, so that a role would be crawled as a guest.
    """

    def __init__(self, components: Components) -> None:
        settings = components.crawler.settings
        if not settings.getbool("ZYTE_API_TRANSPARENT_MODE"):
            raise NotConfigured
        super().__init__(components)
        given = settings.getdict("ZYTE_API_AUTOMAP_PARAMS")
        is_browser = any(given.get(name) for name in ("browserHtml", "screenshot"))
        self._params: dict[str, object] = {} if is_browser else {"followRedirect": False}

    def process_request(self, request: Request) -> None:
        theirs = request.meta.get("zyte_api_automap", {})
        if context_of(request) is None or "zyte_api" in request.meta or theirs is False:
            return
        params = {**self._params, **(theirs if isinstance(theirs, dict) else {})}
        if header := request.headers.get("Cookie"):
            pairs = (pair.partition("=") for pair in header.decode(errors="replace").split("; "))
            params["requestCookies"] = [
                {"name": name, "value": value, "domain": host_of(request.url)}
                for name, _, value in pairs
            ]
        request.meta["zyte_api_automap"] = params
