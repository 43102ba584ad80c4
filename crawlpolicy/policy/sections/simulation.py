"""The roles, cookies, headers and devices that a crawl simulates."""

import re
from math import prod
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from crawlpolicy.policy.base import (
    HeaderName,
    HeaderValue,
    Many,
    Regex,
    Secret,
    Section,
    Selector,
    Text,
    WebUrl,
)
from crawlpolicy.policy.fields import Limit
from crawlpolicy.text import quoted

GUEST = "guest"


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


class Login(Section):
    """A login form. Its page is fetched first, and its hidden fields are kept."""

    url: WebUrl = Field(description="The page with the form. The session goes to this origin only.")
    fields: Annotated[dict[Text, Text], Secret(but_user_name=True)] = Field(
        min_length=1, repr=False, description="What to fill in, by each field's `name`."
    )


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
    login: Login | None = Field(default=None, description="A form to log in with.")
    check: Check | None = Field(default=None, description="How to tell a live session.")
    cookies: Annotated[dict[CookieName, CookieValue], Secret()] = Field(
        default={}, repr=False, description="Fixed cookies."
    )
    headers: Annotated[dict[HeaderName, HeaderValue], Secret()] = Field(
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
