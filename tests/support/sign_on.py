"""A members' site whose login is a two-step sign-on on another host."""

import secrets
from urllib.parse import parse_qsl

from tests.support.blog import cookies_of
from tests.support.content import page, redirect

USER = "warmer@example.test"
PASSWORD = "Tr0ub4dor*~ &horse"

_FIRST = "<form method=post action=/user><input id=email name=email><button>Next</button></form>"
# The CSRF cookie must come back as a header, which only a script can do.
_SECOND = """<form><input type=password id=pw><button>Sign in</button></form><p role=alert></p>
<script>document.forms[0].onsubmit = async (event) => {
    event.preventDefault();
    const headers = {"X-CSRF": document.cookie.match(/csrf=(\\w+)/)[1]};
    const response = await fetch("/password", {method: "POST", headers, body: pw.value});
    if (response.ok) location = "/authorize";
    else document.querySelector("p").textContent = "Wrong password";
};</script>"""


class SignOn:
    """Takes over `site` and `provider`. A session dies after it has read `session_pages` pages.

    `extra` is added to the page that asks for the password. `read` has the pages that members got.
    """

    def __init__(self, site, provider, session_pages=10_000, extra=""):
        self.site, self.provider = site, provider
        self.pages = [f"/members/{number}" for number in range(6)]
        self.sessions, self.read = {}, []
        self._session_pages = session_pages
        site.routes |= dict.fromkeys(["/", *self.pages], self._page)
        site.routes["/start"] = self._to_provider(headers={"Set-Cookie": "state=s1"})
        site.routes["/callback?code=c1"] = self._callback
        provider.routes |= {
            "/authorize": self._authorize,
            "/user": redirect("/second", headers={"Set-Cookie": "csrf=t1"}),
            "/second": f"<!doctype html><body>{_SECOND}{extra}",
            "/password": self._password,
        }

    def role(self, password=PASSWORD, last=(), **keys):
        steps = [
            {"fill": "#email", "value": USER},
            {"click": "button"},
            {"fill": "#pw", "value": password},
            {"click": "button"},
            *last,
        ]
        browser = {"url": self.site.url("/start"), "steps": steps, "hosts": [self.provider.host]}
        return {"name": "member", "login": {"browser": browser | keys}}

    def _to_provider(self, **options):
        return redirect(self.provider.url("/authorize"), **options)

    def _authorize(self, hit):
        is_known = cookies_of(hit).get("sso") == "known"
        return redirect(self.site.url("/callback?code=c1")) if is_known else _FIRST

    def _password(self, hit):
        email = dict(parse_qsl(self.provider.hits_on("/user")[-1].body.decode())).get("email")
        sent = (email, hit.body.decode(), hit.headers["X-CSRF"], cookies_of(hit).get("csrf"))
        if sent != (USER, PASSWORD, "t1", "t1"):
            return page(status=403)
        return page(headers={"Set-Cookie": "sso=known; HttpOnly"})

    def _callback(self, hit):
        if cookies_of(hit).get("state") != "s1":
            return page(status=400)
        self.sessions[session := secrets.token_hex(16)] = self._session_pages
        return redirect("/", headers={"Set-Cookie": f"session={session}; Path=/; HttpOnly"})

    def _page(self, hit):
        session = cookies_of(hit).get("session")
        if self.sessions.get(session, 0) <= 0:
            return self._to_provider()
        self.sessions[session] -= hit.target in self.pages
        self.read.append(hit.target)
        return page(*self.pages, body=f"<p class=member>For members: {hit.target}</p>")
