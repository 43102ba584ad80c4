"""A session against a site that is a function: why a login fails, and when it is repeated."""

import asyncio

import pytest

from crawlpolicy.fetch.client import FetchResult, status_reason
from crawlpolicy.fetch.secrets import Secrets
from crawlpolicy.fetch.session import LoginFailed, Session, session_origins
from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.policy.sections.simulation import Role

SITE = "https://shop.test"
LOGIN = {"url": f"{SITE}/enter", "fields": {"user": "warmer", "pwd": "hunter2"}}
BOX = "<form method=post><input name=user><input name=pwd type=password></form>"
FORM = f"<title>Log in</title><h1>Welcome</h1>{BOX}"
CHANGE = "<form><input name=user><input name=pwd type=password><input name=new type=password>"


def html(path, body="", status=200, **more):
    return FetchResult(SITE + path, status, body.encode(), "text/html", **more)


class Client:
    def __init__(self, page=None, posted=None):
        self._page, self._posted = page or html("/enter", FORM), posted or html("/enter", "Hello")

    async def get(self, url, kind):
        return self._page

    async def post(self, url, fields, page):
        return self._posted


def opened(client, **role):
    role = Role.model_validate({"name": "member", **(role or {"login": LOGIN})})
    session = Session(role, client, Secrets(()), session_origins(role, {SITE}), SITE, 0)
    asyncio.run(session.open())
    return session


@pytest.mark.parametrize(
    ("client", "points_to_browser"),
    [
        (Client(html("/enter", FORM.replace("post", "post action=//sso.test/"))), True),
        (Client(html("/enter", "<div id=app></div>")), True),
        (Client(posted=html("/enter", "Forbidden", 403)), True),
        (Client(posted=html("/enter", f"<p class=error>Bad CSRF token</p>{FORM}")), True),
        (Client(posted=html("/enter", f"<p class=error>Wrong password</p>{FORM}")), False),
    ],
)
def test_a_failed_form_login_points_to_the_browser_if_that_may_help(client, points_to_browser):
    with pytest.raises(LoginFailed) as failure:
        opened(client)

    assert ("login.browser" in str(failure.value)) == points_to_browser


def test_a_digest_challenge_is_not_blamed_on_the_password():
    client = Client(html("/", status=401, challenge='Digest realm="a, Basic b", nonce="1"'))
    with pytest.raises(LoginFailed, match="asks for Digest") as failure:
        opened(client, basic={"user": "a", "password": "b"}, check={"selector": ".member"})

    assert "credentials" not in str(failure.value)
    assert "Digest" not in status_reason(401, challenge='Digest realm="a", Basic realm="a"')


@pytest.mark.parametrize(
    ("page", "is_lost"),
    [
        (html("/post", FORM), True),
        (html("/post", f"{FORM}<p>Your session has ended</p>"), True),
        (html("/post", status=302, redirect=f"{SITE}/enter?next=/post"), True),
        (html("/post", status=302, redirect=f"{SITE}/users/sign_in?next=/post"), True),
        (html("/post", status=302, redirect=f"{SITE}/how-to-login"), False),
        (html("/enter", FORM), False),
        (html("/account", CHANGE), False),
        (html("/confirm", "<form><input name=pwd type=password></form>"), False),
    ],
)
def test_without_a_check_the_login_form_shows_that_the_session_is_lost(page, is_lost):
    assert opened(Client()).looks_lost(page, None) == is_lost


@pytest.mark.parametrize(("around", "logins"), [("<h1>Post</h1>", 1), (FORM, 2)])
def test_a_login_box_on_every_page_is_learnt_and_the_form_is_still_known(around, logins):
    session, needless = opened(Client()), 0
    for number in range(20):
        page = html(f"/{number}", f"{around}<p>Article {number}</p>{BOX}")
        if session.looks_lost(page, None):
            needless += 1
            session.looks_lost(page, None)  # It is the same after the new login.

    assert 1 <= needless <= logins
    assert session.looks_lost(html("/last", FORM), None)


def test_a_login_may_lead_to_a_form_for_changing_the_password():
    assert opened(Client(posted=html("/account", CHANGE))).logins == 1


def policy_with(login):
    return parse_policy(f"simulation: {{roles: [{{name: a, login: {login}}}]}}", need_seeds=False)


def test_what_a_step_types_is_a_secret_unless_it_is_the_user_name():
    steps = '[{fill: "#user_login", value: warmer}, {fill: "#login input", value: hunter2}]'

    assert policy_with(f"{{browser: {{url: a.test, steps: {steps}}}}}").source.secrets == {
        "hunter2"
    }


@pytest.mark.parametrize(
    ("login", "message"),
    [
        ("{url: a.test}", "both url and fields"),
        ("{url: a.test, browser: {url: a.test, steps: {click: a}}}", "leave out url"),
        ("{browser: {url: a.test, steps: {fill: a}}}", "fill and value go together"),
        ("{browser: {url: a.test, steps: {click: a, wait_for: b}}}", "exactly one"),
    ],
)
def test_a_login_that_is_half_written_is_refused(login, message):
    with pytest.raises(PolicyError, match=message):
        policy_with(login)
