"""The names and values of cookies, read as leniently as a browser reads them."""

import re
from collections.abc import Iterable, Mapping

_PAIR = re.compile(r"\s*([^=;\x00-\x20\x7f]+)\s*=\s*([^;\x00-\x1f\x7f]*)")


def cookies_set_by(set_cookie: Iterable[str]) -> dict[str, str]:
    pairs = filter(None, map(_PAIR.match, set_cookie))
    return {pair[1]: pair[2].strip() for pair in pairs}


def cookie_header(cookies: Mapping[str, str]) -> str:
    return "; ".join(f"{name}={value}" for name, value in cookies.items())
