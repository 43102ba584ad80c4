"""The address of a proxy, from a policy or from the environment."""

from typing import NamedTuple
from urllib.parse import urlsplit

from crawlpolicy.urls import host_of, resolve

_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_HOW_TO_WRITE = (
    "write a proxy as http://host:port or http://user:password@host:port; "
    "https:// and socks5:// work too"
)


class ProxyAddress(NamedTuple):
    """Where a proxy is, and what it speaks."""

    scheme: str
    name: str
    """An IPv6 address has no brackets."""
    port: int

    @property
    def is_socks(self) -> bool:
        return self.scheme.startswith("socks")


def with_scheme(proxy: str) -> str:
    return proxy if "://" in proxy else f"http://{proxy}"


def parse_proxy(proxy: str) -> ProxyAddress:
    """Raise ValueError for one that cannot be used. The message holds nothing of its password."""
    scheme, _, rest = with_scheme(proxy).partition("://")
    scheme = scheme.lower()
    if scheme not in _PORTS or (url := resolve(f"http://{rest}")) is None:
        raise ValueError(_HOW_TO_WRITE)
    try:
        port = urlsplit(f"//{rest}").port  # `resolve` drops port 80.
    except ValueError:
        raise ValueError(_HOW_TO_WRITE) from None
    return ProxyAddress(scheme, host_of(url).strip("[]"), port or _PORTS[scheme])
