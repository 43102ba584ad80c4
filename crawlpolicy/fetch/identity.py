"""The headers and cookies with which the current variant sends its requests."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy

from crawlpolicy import __version__
from crawlpolicy.content.assets import AssetType, type_by_extension
from crawlpolicy.content.headers.cookies import cookie_header
from crawlpolicy.fetch.client import Client
from crawlpolicy.fetch.secrets import Secrets
from crawlpolicy.fetch.session import Session, session_origins
from crawlpolicy.policy.schema import Policy
from crawlpolicy.policy.secrets import looks_secret
from crawlpolicy.policy.sections.simulation import Role
from crawlpolicy.policy.variants import Variant
from crawlpolicy.urls import host_of, is_web, origin_of, with_https

PLAIN_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
ACCEPT = (
    "text/html,application/xhtml+xml,application/xml;q=0.9,image/jxl,image/avif,image/webp,"
    "image/apng,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7"
)
_ASSET_ACCEPT = {
    AssetType.STYLE: "text/css,*/*;q=0.1",
    AssetType.IMAGE: "image/jxl,image/avif,image/webp,image/apng,image/svg+xml,image/*,*/*;q=0.8",
}
ACCEPT_LANGUAGE = "en-US,en;q=0.9"

_CHROME = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0"
USER_AGENTS = {
    "desktop": f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) {_CHROME} Safari/537.36",
    "mobile": f"Mozilla/5.0 (Linux; Android 10; K) {_CHROME} Mobile Safari/537.36",
}

logging_in: ContextVar["Identity | None"] = ContextVar("logging_in", default=None)
"""The identity that the login requests of the present task belong to."""


def accept_encoding(url: str) -> str:
    """Return a browser's Accept-Encoding, which has br and zstd only on https or loopback."""
    host = host_of(url)
    is_local = host in ("localhost", "[::1]") or host.endswith(".localhost")
    is_local |= host.startswith("127.") and host[-1].isdigit()
    return "gzip, deflate, br, zstd" if is_local or url.startswith("https:") else "gzip, deflate"


def for_asset(headers: dict[str, str], url: str, loaded_as: AssetType | None) -> dict[str, str]:
    """Turn a browser's headers for a page into those for an asset. The policy's own are kept."""
    asset = loaded_as or type_by_extension(url)
    if asset is None or headers.get("Accept") != ACCEPT:
        return headers
    origin = {"Origin": origin_of(url)} if asset in (AssetType.FONT, AssetType.MODULE) else {}
    return origin | headers | {"Accept": _ASSET_ACCEPT.get(asset, "*/*")}


class Identity:
    """Builds each request's headers from the policy, the current variant and its session."""

    def __init__(self, policy: Policy, client: Client) -> None:
        self.secrets = Secrets(policy.source.secrets, policy.source.placeholders)
        self.variant = Variant()
        self.session: Session | None = None
        self._policy = policy
        self._client = client
        self._home = ""
        self._seed_origins: set[str] = set()
        self.trust(f"{origin}/" for origin in policy.listed.origins)
        fetch = policy.fetch
        self._agent = fetch.user_agent or f"{fetch.agent}/{__version__}"
        given = _titled(fetch.headers)
        self._private = {name: value for name, value in given.items() if looks_secret(name)}
        self._public = {"User-Agent": self._agent, "Accept": PLAIN_ACCEPT}
        if policy.cache:
            self._public |= {"Accept": ACCEPT, "Accept-Language": ACCEPT_LANGUAGE}
        self._public |= {name: value for name, value in given.items() if name not in self._private}
        self._public["User-Agent"] = self._with_contact(self._public["User-Agent"])
        if fetch.contact and not is_web(fetch.contact):
            self._public.setdefault("From", fetch.contact)
        refresh = policy.cache.refresh if policy.cache else None
        self._refresh = _titled(refresh.headers) if refresh else {}
        self._role_headers: dict[str, str] = {}
        of_roles = (self._headers_of(role).get("Authorization") for role in policy.simulation.roles)
        self._authorizations = list(dict.fromkeys(filter(None, of_roles)))
        self._for_robots: dict[str, int] = {}
        """For each origin whose robots.txt needs one, the index of the authorization in use."""

    @property
    def credential_names(self) -> list[str]:
        return [*self._private, *self._role_headers, *self._refresh]

    def trust(self, seed_urls: Iterable[str]) -> None:
        """Let fixed credentials go to the origins of these seeds."""
        for origin in dict.fromkeys(map(origin_of, seed_urls)):
            self._home = self._home or origin
            self._seed_origins |= with_https(origin)

    async def become(self, variant: Variant) -> None:
        """Drop the last variant's session, and log in if the new variant has a role."""
        self.secrets.end_session()
        await self._open(variant)

    async def beside(self, variant: Variant) -> "Identity":
        """Return an identity with a session of its own, for use at the same time as this one."""
        other = copy(self)
        await other._open(variant)
        return other

    @contextmanager
    def owning_logins(self) -> Iterator[None]:
        """Send the login requests that the block makes with this identity's headers and session."""
        token = logging_in.set(self)
        try:
            yield
        finally:
            logging_in.reset(token)

    async def _open(self, variant: Variant) -> None:
        self.variant, self.session, self._role_headers = variant, None, {}
        if role := variant.role:
            self._role_headers = self._headers_of(role)
            origins = session_origins(role, self._seed_origins)
            retries = self._policy.fetch.retries
            self.session = Session(role, self._client, self.secrets, origins, self._home, retries)
            with self.owning_logins():
                await self.session.open()

    def _headers_of(self, role: Role) -> dict[str, str]:
        headers = _titled(role.headers)
        if role.basic:
            token = b64encode(f"{role.basic.user}:{role.basic.password}".encode()).decode()
            self.secrets.add(token)
            headers["Authorization"] = f"Basic {token}"
        return headers

    def try_next_authorization(self, url: str) -> bool:
        """After a 401 for robots.txt, take the next role's credentials. Say whether one is left."""
        origin = origin_of(url)
        index = self._for_robots.pop(origin, -1) + 1
        if origin in self._seed_origins and index < len(self._authorizations):
            self._for_robots[origin] = index
        return origin in self._for_robots

    def robots_headers(self, url: str) -> dict[str, str]:
        """Return the headers for robots.txt, whose rules hold for every variant."""
        headers = self.plain_headers(url)
        if (index := self._for_robots.get(origin_of(url))) is not None:
            headers["Authorization"] = self._authorizations[index]
        return headers

    def plain_headers(self, url: str, *, is_trusted: bool = True) -> dict[str, str]:
        """Return the headers that no variant changes. Only a trusted request gets credentials."""
        headers = dict(self._public)
        if self._policy.cache:
            headers.setdefault("Accept-Encoding", accept_encoding(url))
        if is_trusted and self._private and origin_of(url) in self._seed_origins:
            headers |= self._private
        return headers

    def headers(self, url: str, chain: Mapping[str, str], *, as_guest: bool) -> dict[str, str]:
        """Return the variant's headers. `chain` holds the cookies that redirects have set."""
        variant, headers = self.variant, self.plain_headers(url)
        is_seed = origin_of(url) in self._seed_origins
        if variant.device:
            headers["User-Agent"] = self.user_agent_of(variant.device)
        for name, value in variant.headers.items():
            if value is None or (looks_secret(name) and not is_seed):
                headers.pop(name.title(), None)
            else:
                headers[name.title()] = value
        member: dict[str, str] = {}
        if self.session and variant.role and not as_guest:
            member = self.session.cookies_for(url)
            if is_seed:
                member = variant.role.cookies | member
                headers |= self._role_headers
        if "User-Agent" in headers:
            headers["User-Agent"] = self._with_contact(headers["User-Agent"])
        if cookies := self._cookies({**chain, **member}, is_seed=is_seed):
            headers["Cookie"] = "; ".join(filter(None, [headers.get("Cookie"), cookies]))
        return headers

    def refresh_headers(self, url: str) -> dict[str, str]:
        """Return what makes the cache fetch a page anew. Only a seed's origin gets it."""
        return self._refresh if origin_of(url) in self._seed_origins else {}

    def user_agent_of(self, device: str) -> str:
        return self._with_contact(f"{USER_AGENTS[device]} {self._agent}")

    def _with_contact(self, user_agent: str) -> str:
        contact = self._policy.fetch.contact
        if not contact or contact in user_agent:
            return user_agent
        return f"{user_agent} ({'+' if is_web(contact) else ''}{contact})".lstrip()

    def _cookies(self, others: Mapping[str, str], *, is_seed: bool) -> str:
        """Return the Cookie header. The variant's cookies come first, and no site replaces them."""
        chosen = self.variant.cookies
        own = {
            name: value
            for name, value in chosen.items()
            if value is not None and (is_seed or not looks_secret(name))
        }
        return cookie_header(own | {name: v for name, v in others.items() if name not in chosen})


def _titled(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.title(): value for name, value in headers.items()}
