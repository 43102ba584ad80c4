"""Access control: a request needs the token, and must not come from another site."""

import hmac
from collections.abc import Callable
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEALTH_PATH = "/healthz"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src-attr 'unsafe-inline'; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
NO_TOKEN = (
    "The token is missing or wrong. Open the link that crawlpolicy serve printed, "
    "or send Authorization: Bearer TOKEN."
)
CROSS_SITE = "This request comes from another site, and is refused."

Refuse = Callable[[Request, int, str], Response]


def is_for_programs(request: Request) -> bool:
    return request.scope["path"].split("/")[1:2] in (["api"], ["metrics"])


class Guard:
    """The middleware that checks the token and the origin, so that no route can forget to."""

    def __init__(self, app: ASGIApp, token: str, port: int, refuse: Refuse) -> None:
        self._app = app
        self._token = token
        self._refuse = refuse
        # Cookies know no ports: the name keeps two dashboards apart, and the value is not the
        # token, which may be in use elsewhere.
        self._cookie = f"crawlpolicy_{port}"
        self._session = hmac.new(token.encode(), self._cookie.encode(), "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        app = self._intercept(Request(scope)) or self._app
        await app(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        if request.scope["path"] == HEALTH_PATH:
            return None
        if _is_cross_site(request) and not _opens_a_page(request):
            return self._refuse(request, 403, CROSS_SITE)
        if request.method == "GET" and _same(request.query_params.get("token", ""), self._token):
            return self._sign_in(request)
        if self._has_token(request):
            return None
        response = self._refuse(request, 401, NO_TOKEN)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    def _has_token(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return _same(given.strip(), self._token)
        return _same(request.cookies.get(self._cookie, ""), self._session)

    def _sign_in(self, request: Request) -> Response:
        # A path that starts with two slashes would name another host.
        path = "/" + quote(request.scope["path"].lstrip("/"))
        query = urlencode(
            [each for each in request.query_params.multi_items() if each[0] != "token"]
        )
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        # Lax, because a strict cookie is withheld after a link from a chat or a web terminal.
        is_secure = request.scope["scheme"] == "https"
        response.set_cookie(
            self._cookie, self._session, httponly=True, samesite="lax", secure=is_secure
        )
        return response


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _is_cross_site(request: Request) -> bool:
    """Another port of this host is another site too, though the browser sends it our cookie."""
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site", "none")
    is_cross_origin = origin is not None and origin.partition("://")[2] != request.headers.get(
        "host"
    )
    return is_cross_origin or site not in ("same-origin", "none")


def _opens_a_page(request: Request) -> bool:
    """Following a link changes nothing, and the site that it was on cannot read the response."""
    is_whole_window = request.headers.get("sec-fetch-dest") == "document"
    return request.method == "GET" and is_whole_window and not is_for_programs(request)
