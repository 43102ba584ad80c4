"""The roles, cookies, headers and devices that a crawl simulates."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from math import prod
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from crawlpolicy.policy.addresses import clean_site
from crawlpolicy.policy.base import (
    HeaderName,
    HeaderValue,
    Many,
    Program,
    Regex,
    Secret,
    Section,
    Selector,
    Text,
    WebUrl,
)
from crawlpolicy.policy.fields import Limit
from crawlpolicy.policy.secrets import looks_secret
from crawlpolicy.text import quoted

GUEST = "guest"

# A selector that ends in a name such as #user_login or [type=email].
_USER_NAME_FIELD = re.compile(
    r"(?<![a-z])(log|login|user(name|id)?|name|e?mail|identifier)[\"'\]\s]*$", re.IGNORECASE
)


def _cookie_name(name: str) -> str:
    if not re.fullmatch(r"[^\s=;,\x00-\x1f\x7f]+", name):
        raise ValueError("a cookie's name holds no space, comma, = or ;")
    return name


def _cookie_value(value: str) -> str:
    if re.search(r"[;\x00-\x1f\x7f]", value):
        raise ValueError("a cookie's value holds no ; and no line break; give each cookie its key")
    return value


def _role_name(name: str) -> str:
    if name == GUEST:
        raise ValueError('"guest" is always there, unless guest is false; pick another name')
    if not re.fullmatch(r"[\w.-]+( [\w.-]+)*", name):
        raise ValueError(f"{quoted(name)} is not a name of letters, digits, - and _")
    return name


CookieName = Annotated[str, AfterValidator(_cookie_name)]
CookieValue = Annotated[str, AfterValidator(_cookie_value)]


class LoginStep(Section):
    """One step of a browser login: `fill` with `value`, `click`, or `wait_for`."""

    fill: Selector | None = Field(default=None, description="The field to type `value` into.")
    value: Annotated[Text | None, Secret()] = Field(
        default=None, repr=False, description="What to type."
    )
    click: Selector | None = Field(default=None, description="The element to click.")
    wait_for: Selector | None = Field(default=None, description="The element to wait for.")

    @property
    def types_secret(self) -> bool:
        return self.fill is not None and not self._is_public({"fill": self.fill})

    def __str__(self) -> str:
        action = "fill" if self.fill else "click" if self.click else "wait_for"
        return f"{action} {quoted(getattr(self, action))}"

    @classmethod
    def _is_public(cls, values: Mapping[str, Any]) -> bool:
        # Redacting a user name would spoil the links and pages that hold it.
        selector = str(values.get("fill"))
        return bool(_USER_NAME_FIELD.search(selector)) and not looks_secret(selector)

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(each is not None for each in (self.fill, self.click, self.wait_for)) != 1:
            raise ValueError("a step has exactly one of fill, click and wait_for")
        if (self.fill is None) != (self.value is None):
            raise ValueError('fill and value go together, as in {fill: "#user", value: warmer}')
        return self


class BrowserLogin(Section):
    """A login that Chromium performs. The crawl then uses the site's cookies."""

    url: WebUrl = Field(description="The page at which the login starts.")
    steps: Many[LoginStep] = Field(min_length=1, description="What to do there, in order.")
    hosts: Many[Annotated[str, AfterValidator(clean_site)]] = Field(
        default=(),
        description="The hosts besides the site that take part, and so may get what is typed. "
        "`*` is a wildcard.",
    )
    executable: Program | None = Field(
        default=None,
        description="The browser's path or command. Unless set, it is found as for `fetch.render`.",
    )

    def lists(self, host: str) -> bool:
        return any(host == each or fnmatchcase(host, each) for each in self.hosts)


class Login(Section):
    """A login: a form (`url` and `fields`), whose hidden fields are kept, or else `browser`."""

    url: WebUrl | None = Field(
        default=None, description="The page with the form. The session goes to this origin only."
    )
    fields: Annotated[dict[Text, Text], Secret(but_user_name=True)] = Field(
        default={}, min_length=1, repr=False, description="What to fill in, by each field's `name`."
    )
    browser: BrowserLogin | None = Field(
        default=None, description="For single sign-on, several steps, or a form that needs scripts."
    )

    @property
    def start_url(self) -> str:
        return self.browser.url if self.browser else self.url or ""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.browser and (self.url or self.fields):
            raise ValueError("browser has its own url and steps; leave out url and fields here")
        if not (self.browser or (self.url and self.fields)):
            raise ValueError("a login needs both url and fields, or else browser")
        return self


class Check(Section):
    """How to tell a live session."""

    selector: Selector = Field(description="A CSS selector that only a member's page matches.")
    url: WebUrl | None = Field(
        default=None,
        description="The page to try it on. Unless set: where the login leads, or the site's root.",
    )


class Basic(Section):
    """HTTP basic authentication."""

    synonyms = {"username": "user"}  # noqa: RUF012

    user: Text = Field(description="The user name.")
    password: Annotated[Text, Secret()] = Field(repr=False, description="The password.")


class Role(Section):
    """A kind of member. Fixed credentials go to the seeds' origins only."""

    name: Annotated[Text, AfterValidator(_role_name)] = Field(description="Its name in reports.")
    login: Login | None = Field(default=None, description="How to log in.")
    check: Check | None = Field(default=None, description="How to tell a live session.")
    cookies: Annotated[dict[CookieName, CookieValue], Secret(or_setting=True)] = Field(
        default={}, repr=False, description="Fixed cookies."
    )
    headers: Annotated[dict[HeaderName, HeaderValue], Secret(or_setting=True)] = Field(
        default={}, repr=False, description="Fixed headers."
    )
    basic: Basic | None = Field(default=None, description="Basic authentication.")
    follow_links: bool = Field(
        default=False, description="Whether to follow its own links, beyond what the guests found."
    )
    allow_unsafe: Many[Regex] = Field(
        default=(),
        description="Regexes for URLs to request though they look like logout, administration or "
        "an action.",
    )

    @model_validator(mode="after")
    def _is_somebody(self) -> Self:
        if not (self.login or self.cookies or self.headers or self.basic):
            raise ValueError("this role is a guest; give it a login, cookies, headers or basic")
        return self


class Simulation(Section):
    """Each combination of role, cookie values, header values and device is a variant."""

    guest: bool = Field(default=True, description="Whether to visit as a guest too.")
    roles: Many[Role] = Field(default=(), description="The members to visit as.")
    cookies: dict[CookieName, Annotated[Many[CookieValue | None], Field(min_length=1)]] = Field(
        default={},
        description='Each cookie\'s values. `null` means no such cookie, and `""` an empty one.',
    )
    headers: dict[HeaderName, Annotated[Many[HeaderValue | None], Field(min_length=1)]] = Field(
        default={}, description="Each header's values. `null` means no such header."
    )
    devices: Many[Literal["desktop", "mobile"]] = Field(
        default=(), description="The browsers whose User-Agent to send."
    )
    max_variants: Limit = Field(default=256, le=100_000, description="More is an error.")

    @property
    def browser_logins(self) -> list[BrowserLogin]:
        return [role.login.browser for role in self.roles if role.login and role.login.browser]

    @model_validator(mode="after")
    def _makes_a_sane_number(self) -> Self:
        names = [role.name for role in self.roles]
        if len(set(names)) < len(names):
            raise ValueError("two roles have one name; rename one")
        if not (self.guest or self.roles):
            raise ValueError("with guest: false, at least one role is needed")
        if any(name.lower() == "cookie" for name in self.headers):
            raise ValueError("put cookies under cookies, not under headers")
        choices = (*self.cookies.values(), *self.headers.values(), self.devices or (None,))
        count = (self.guest + len(names)) * prod(len(set(values)) for values in choices)
        if count > self.max_variants:
            raise ValueError(
                f"this makes {count:,} variants, and each fetches every page; "
                f"list fewer values, or raise max_variants from {self.max_variants:,}"
            )
        return self
