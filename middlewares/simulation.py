"""As whom a request visits: its headers and its cookies."""

from scrapy import Request

from crawlpolicy import __version__
from crawlpolicy.content.cookies import cookie_header
from crawlpolicy.net.middleware import Middleware
from crawlpolicy.net.politeness import Politeness
from crawlpolicy.net.ticket import ticket_of, web_url_of
from crawlpolicy.policy.credentials import looks_secret
from crawlpolicy.policy.urls import origin_of

ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


class SimulationMiddleware(Middleware):
    def __init__(self, politeness: Politeness) -> None:
        super().__init__(politeness)
        fetch = politeness.policy.fetch
        agent = fetch.user_agent or f"{fetch.agent}/{__version__}"
        given = {name.title(): value for name, value in fetch.headers.items()}
        self._secret = {name: value for name, value in given.items() if looks_secret(name)}
        self._public = {"User-Agent": agent, "Accept": ACCEPT}
        self._public |= {name: value for name, value in given.items() if name not in self._secret}
        origins = {origin_of(seed.url) for seed in politeness.policy.listed}
        self._trusted = origins | {origin.replace("http:", "https:") for origin in origins}

    def process_request(self, request: Request) -> None:
        url, ticket = web_url_of(request), ticket_of(request)
        headers = self._public
        if self._secret and url and origin_of(url) in self._trusted:
            headers = headers | self._secret
        else:
            for name in self._secret:
                request.headers.pop(name, None)
        for name, value in headers.items():
            request.headers.setdefault(name, value)
        if ticket and ticket.task and ticket.task.cookies:
            chain = cookie_header(ticket.task.cookies).encode("latin-1")
            request.headers["Cookie"] = b"; ".join([*request.headers.getlist("Cookie"), chain])
