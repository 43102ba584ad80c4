"""What the user is told about each trap, with the line for the policy that avoids it."""

import json
import re
from collections.abc import Iterable

from crawlpolicy.scope.parameters import parameters_of
from crawlpolicy.urls import origin_of

MOST_FOLDERS = 20


def session_id(url: str, name: str) -> str:
    return f"{name} is a session id on {origin_of(url)}; {_drop(name)}"


def growing_query(url: str) -> str:
    escaped = [name for name, value in parameters_of(url).items() if "%25" in value]
    remedy = _drop(escaped[0]) if escaped else deny(f"^{literal(url.partition('?')[0])}\\?")
    return f"the query grows from link to link; {remedy}"


def copy(url: str, links: Iterable[str]) -> str:
    if "?" in url:
        return growing_query(url)
    folder = url[: url.rfind("/") + 1]
    below = [link.removeprefix(folder) for link in links if link.startswith(folder)]
    names = sorted({path.partition("/")[0] for path in below if "/" in path})[:MOST_FOLDERS]
    # Relative links pile these folders on each other.
    piled = f"^{literal(origin_of(url))}(/.*)?(/({'|'.join(map(literal, names))})){{2}}/"
    remedy = deny(piled if names else f"^{literal(folder)}")
    return f"{url[:200]} is a copy of the pages that led to it; {remedy}"


def deny(regex: str) -> str:
    return f"add the filter {{kind: regex_patterns, params: {{deny: ['{regex}']}}}}"


def literal(text: str) -> str:
    """Return a regex for the text that can stand in YAML's single quotes."""
    return re.sub(r"[.?*+^$|()\[\]{}\\]", r"\\\g<0>", text).replace("'", r"\x27")


def _drop(name: str) -> str:
    return f"add the mutator {{kind: sanitize, params: {{drop_params: [{json.dumps(name)}]}}}}"
