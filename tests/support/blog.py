"""A site with the traps that WordPress sets for a crawler that logs in."""

import secrets
from threading import Lock
from urllib.parse import parse_qsl

from tests.support.content import page, redirect
from tests.support.server import Reply

USER = "warmer"
PASSWORD = "correct&horse=battery staple"
LOGIN = "/wp-login.php"
LOGOUT = f"{LOGIN}?action=logout&_wpnonce=5f3a9c1b2d"
ACCOUNT = "/account/"
DRAFT = "/drafts/1/"  # only members are shown the way to it
DISGUISED_LOGOUT = "/goodbye/"
ACTIONS = [
    "/wp-admin/",
    "/wp-admin/post-new.php",
    "/wp-admin/post.php?post=1&action=trash&_wpnonce=0a1b2c3d4e",
    "/?delete_comment=7&_wpnonce=0a1b2c3d4e",
    LOGOUT,
]
_NO_STORE = {"Cache-Control": "no-store"}
_FORM = """
<form action="/" method="get"><input name="s"></form>
<form id="loginform" action="/wp-login.php" method="post">
  <input name="log"><input type="password" name="pwd">
  <input type="checkbox" name="rememberme" value="forever">
  <input type="submit" name="wp-submit" value="Log In">
  <input type="hidden" name="redirect_to" value="/wp-admin/">
  <input type="hidden" name="token" value="a&amp;b">
</form>"""


def cookies_of(hit):
    pairs = (pair.partition("=") for pair in hit.headers.get("Cookie", "").split("; ") if pair)
    return {name: value for name, _, value in pairs}


class Blog:
    """Takes over `site`. A session dies silently after it has read `session_pages` posts.

    `sessions` has every session cookie given out, `read` the pages served to a live session,
    and `damage` the ACTIONS that a live session asked for.
    """

    def __init__(self, site, posts=3, session_pages=10_000, links=()):
        self.site = site
        self.posts = [f"/posts/{number}/" for number in range(1, posts + 1)]
        self.sessions, self.read, self.damage = [], [], []
        self._live, self._session_pages, self._links = {}, session_pages, links
        self._lock = Lock()
        routes = dict.fromkeys(["/", *self.posts, DRAFT, ACCOUNT], self._page)
        routes |= dict.fromkeys(ACTIONS, self._act)
        routes |= {LOGIN: self._login, DISGUISED_LOGOUT: redirect(LOGOUT)}
        site.routes |= routes

    def role(self, origin=None, password=PASSWORD, **keys):
        url = (origin or self.site.origin) + LOGIN
        login = {"url": url, "fields": {"log": USER, "pwd": password}}
        return {"name": "admin", "login": login, "check": {"selector": "body.logged-in"}, **keys}

    def _login(self, hit):
        fields = dict(parse_qsl(hit.body.decode()))
        wanted = {"log": USER, "pwd": PASSWORD, "token": "a&b", "redirect_to": "/wp-admin/"}
        if "wordpress_test_cookie" in cookies_of(hit) and wanted.items() <= fields.items():
            session = secrets.token_hex(16)
            self.sessions.append(session)
            self._live[session] = self._session_pages
            cookie = f"wordpress_logged_in={session}; path=/; HttpOnly"
            return redirect("/wp-admin/", headers={"Set-Cookie": cookie, **_NO_STORE})
        error = '<div id="login_error">The password is incorrect.</div>' if fields else ""
        headers = {"Set-Cookie": "wordpress_test_cookie=WP%20Cookie%20check; path=/", **_NO_STORE}
        return Reply(f'<html><body class="login">{error}{_FORM}</body></html>', headers=headers)

    def _page(self, hit):
        session = cookies_of(hit).get("wordpress_logged_in")
        with self._lock:
            member = self._live.get(session, 0) > 0
            if member:
                self._live[session] -= hit.target in self.posts
                self.read.append(hit.target)
        links = [*self.posts, *self._links] if hit.target == "/" else ["/"]
        if member:
            links += [DRAFT, DISGUISED_LOGOUT, *ACTIONS]
        html = page(*links, body=f"<h1>{hit.target}</h1>").body
        if member:
            html = html.replace("<body>", f'<body class="home logged-in">Howdy, {USER}')
        return Reply(html, headers=_NO_STORE if hit.target == ACCOUNT else {})

    def _act(self, hit):
        session = cookies_of(hit).get("wordpress_logged_in")
        if self._live.get(session, 0) <= 0:
            return redirect(LOGIN)
        self.damage.append(hit.target)
        if hit.target == LOGOUT:
            del self._live[session]
        return page(*ACTIONS)
