"""How requests are made, and which links are read."""

import re
from functools import cached_property
from ipaddress import ip_address
from typing import Annotated, Any, Self

from frostwork.encoding import resolve_label
from pydantic import AfterValidator, Discriminator, Field, Tag, field_validator, model_validator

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
    text_or_mapping,
)
from crawlpolicy.policy.fields import Count, Duration, Limit, Size
from crawlpolicy.policy.proxies import parse_proxy, with_scheme
from crawlpolicy.policy.sections.certificate import ClientCertificate
from crawlpolicy.text import quoted
from crawlpolicy.urls import resolve


def _address(text: str) -> str:
    try:
        return str(ip_address(text.strip().strip("[]")))
    except ValueError:
        raise ValueError(f"{quoted(text)} is not an IP address; give no name or port") from None


def _contact(text: str) -> str | None:
    """Brackets and backslashes would end or escape the User-Agent's comment."""
    if not (text := text.strip().removeprefix("mailto:")):
        return None
    if re.fullmatch(r"[\w.!#$%&'*+=?^`{|}~-]+@[\w-]+(\.[\w-]+)+", text, re.ASCII):
        return text
    is_plain = re.fullmatch(r"[!-'*-\[\]-~]+", text)
    if is_plain and re.fullmatch(r"https?://[^/@]+(/.*)?", text) and resolve(text):
        return text
    raise ValueError(
        "write a contact as https://example.com/bot or bot@example.com, in ASCII, "
        "with no password, space, parenthesis or backslash"
    )


def _encoding(label: str) -> str:
    name = resolve_label(label) or resolve_label(re.sub("[-_]", "", label))
    if name is None or name == "replacement":
        raise ValueError(f"{quoted(label)} is no encoding that browsers know, such as windows-1251")
    return name


def _shape_of_server_ip(value: object) -> str:
    return "list" if isinstance(value, list | tuple) else text_or_mapping(value)


_Address = Annotated[str, AfterValidator(_address)]
_ServerIp = Annotated[
    Annotated[_Address, Tag("text")]
    | Annotated[tuple[_Address, ...], Field(min_length=1), Tag("list")]
    | Annotated[dict[Annotated[str, AfterValidator(clean_site)], _Address], Tag("mapping")],
    Discriminator(_shape_of_server_ip),
]


class LinkRules(Section):
    """Which links to follow."""

    assets: bool = Field(
        default=False,
        description="Whether to fetch images, styles, scripts, media and archives, be they linked "
        "or embedded.",
    )
    nofollow: bool = Field(
        default=True,
        description="Whether to honour `rel=nofollow`, the robots meta tag and `X-Robots-Tag`.",
    )
    offsite: bool = Field(
        default=False,
        description="Whether to follow links to every host, not only to the seed hosts and those "
        "that an `allow` entry names.",
    )
    traps: bool = Field(
        default=True,
        description="Whether to refuse the links of traps that are noticed by behaviour: session "
        "ids, growing queries and pages that lead to copies of themselves.",
    )


class Render(Section):
    """Turns on rendering: pages are loaded in Chromium, and read as their scripts leave them."""

    urls: Many[Regex] = Field(
        default=(),
        description="Regexes to find in the URLs of the pages to render. Unless set, every page.",
    )
    wait_for: Selector | None = Field(
        default=None,
        description="A CSS selector that must match before the page is read. A page where it "
        "never does fails.",
    )
    executable: Program | None = Field(
        default=None,
        min_length=1,
        description="The browser's path or command. Unless set, it is Chromium or Chrome on "
        "`PATH`, or else Playwright's own.",
    )

    def matches(self, url: str) -> bool:
        return not self.urls or any(regex.search(url) for regex in self._regexes)

    @cached_property
    def _regexes(self) -> list[Any]:
        import re2

        return [re2.compile(pattern) for pattern in self.urls]


class Fetch(Section):
    """How requests are made."""

    switches = frozenset({"render"})

    agent: Text = Field(default="crawlpolicy", description="The name to look for in robots.txt.")
    user_agent: HeaderValue | None = Field(
        default=None,
        description="The `User-Agent` header, but for `contact`. Unless set, it is made from "
        "`agent`.",
    )
    contact: Annotated[Text, AfterValidator(_contact)] | None = Field(
        default=None,
        description="A URL or an e-mail address where a site's owner can reach you. It is added "
        "to the `User-Agent`, and an address is sent as `From` too.",
    )
    encoding: Annotated[Text, AfterValidator(_encoding)] | None = Field(
        default=None,
        description="The encoding of pages and text files, whatever the site declares.",
    )
    headers: Annotated[dict[HeaderName, HeaderValue], Secret(by_name=True)] = Field(
        default={},
        repr=False,
        description="Headers to send. One whose name looks like a credential's is never stored.",
    )
    timeout: Duration = Field(default=30.0, gt=0, description="How long one request may take.")
    retries: Count = Field(default=2, description="How often a request that failed is tried again.")
    max_size: Size = Field(
        default=32_000_000,
        gt=0,
        description="The largest response to take, also after decompression.",
    )
    concurrency: Limit = Field(
        default=64, description="Requests in flight at once, over all hosts."
    )
    verify_tls: bool = Field(default=True, description="Whether to check TLS certificates.")
    client_certificate: ClientCertificate | None = Field(
        default=None, description="A TLS certificate to show to the seed hosts."
    )
    proxy: Annotated[Text | None, Secret()] = Field(
        default=None,
        repr=False,
        description="A proxy, as in `http://user:password@proxy:3128`, or with `https://` or "
        "`socks5://`. Unless set, the environment's `http_proxy` and `https_proxy` hold.",
    )
    server_ip: _ServerIp | None = Field(
        default=None,
        description="An address to reach the seed hosts at, a list of nodes that are each crawled, "
        "or a mapping of site patterns to addresses. The Host header and SNI stay.",
    )
    allow_private: bool = Field(
        default=False,
        description="Whether any host may be at a loopback, private or link-local address, and not "
        "only a seed host, one that an allow entry names literally, or one under `server_ip`.",
    )
    render: Render | None = Field(default=None, description="Which pages to load in a browser.")

    @field_validator("proxy")
    @classmethod
    def _is_a_proxy(cls, proxy: str) -> str | None:
        if not proxy.strip():
            return None
        parse_proxy(proxy.strip())
        return with_scheme(proxy.strip())

    @model_validator(mode="after")
    def _has_one_way_out(self) -> Self:
        if self.proxy and self.server_ip:
            raise ValueError("a proxy picks the address itself; keep either proxy or server_ip")
        return self

    @field_validator("agent")
    @classmethod
    def _is_one_token(cls, agent: str) -> str:
        if not re.fullmatch(r"[\w-]+", agent, re.ASCII):
            raise ValueError(
                f"{quoted(agent)} is not one word of letters, digits, - and _; "
                "the whole header goes under user_agent"
            )
        return agent

    @field_validator("headers")
    @classmethod
    def _names_differ(cls, headers: dict[str, str]) -> dict[str, str]:
        if len({name.lower() for name in headers}) < len(headers):
            raise ValueError("two names differ only in case, so they are one header; keep one")
        return headers
