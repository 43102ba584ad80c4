"""A first policy for a site: a shipped policy, with the site filled in."""

import json
import os
import re
import socket
from enum import StrEnum
from importlib.resources import files
from ipaddress import ip_address
from urllib.parse import urlsplit

from crawlpolicy.errors import UsageError
from crawlpolicy.policy.addresses import clean_url
from crawlpolicy.urls import host_of, origin_of

# A shipped policy shows its budget as a comment, and a new policy has it turned on.
_BUDGET = re.compile(r"(?m)^# filters:\n#   # .*\n#   - kind: budget\n#     params: .*\n")
_WARMING = re.compile(r"(?m)^  # (?=(?:pagination|assets|require): )")
_SYNCING = re.compile(r"(?m)^( *)# (?=(?:purpose|convert|duplicates): )")
_BREAKER = re.compile(r"(?m)^breaker:\n(?:  .*\n)+")


class Template(StrEnum):
    """What a new policy is for. Each names a shipped policy, except that CRAWL uses prod.yaml."""

    CRAWL = "crawl"
    WARM = "warm"
    SYNC = "sync"
    SURVEY = "survey"


def draft_policy(site: str, template: Template) -> tuple[str, str]:
    """Return the policy's name and its text."""
    try:
        url = clean_url(site)
    except ValueError as error:
        raise UsageError(str(error)) from None
    host = origin_of(url).partition("//")[2]
    stem, name = ("prod", host) if template is Template.CRAWL else (template, f"{template}:{host}")
    shipped = files("crawlpolicy.policies").joinpath(f"{stem}.yaml").read_text("utf-8")
    # What stands above `seeds` tells how to run the shipped file, with its variable.
    body = shipped[shipped.index("\nseeds:") :]
    body = re.sub(r"#\s+crawlpolicy test .*", "#   crawlpolicy test THIS_FILE URL", body)
    body = _BUDGET.sub(lambda lines: re.sub(r"(?m)^# ", "", lines[0]), body)
    if template is Template.WARM:
        body = _with_load_limit(_WARMING.sub("  ", body), url)
    if template is Template.SYNC:
        body = _SYNCING.sub(r"\1", body)
        if section := section_of(url):
            name += section
            body = body.replace("\nfilters:\n", "\nfilters:\n" + _filter_for(section), 1)
    quoted = json.dumps(url.replace("${", "%24{"))[1:-1]
    body = body.replace("${site}/", quoted.removesuffix("/") + "/").replace("${site}", quoted)
    header = (
        "# Check this file with `crawlpolicy validate`, and crawl with `crawlpolicy run`.\n"
        "# Stop whenever you like: the same command goes on where it was.\n\n"
        f"# Runs and the map belong to the name.\nname: {json.dumps(name)}\n"
    )
    return name, header + body


def section_of(url: str) -> str:
    """Return the path without a last slash, or that of its folder if it names a file."""
    return re.sub(r"/(?:[^/]*\.[A-Za-z]{2,5})?$", "", urlsplit(url).path)


def _filter_for(section: str) -> str:
    # It names no host, so that it holds after a redirect to https or to www.
    pattern = f"^https?://[^/]+{re.escape(section)}([/?]|$)".replace("'", "''")
    return (
        "  # Only this section of the site.\n"
        f"  - kind: regex_patterns\n    params:\n      allow: ['{pattern}']\n"
    )


def _with_load_limit(body: str, url: str) -> str:
    """This machine's load says nothing about a site on another, which gets only an example."""
    if _is_this_machine(host_of(url)):
        return body.replace("${max_load:-32}", f"${{max_load:-{os.cpu_count() or 1}}}")
    example = """\
# Slow down as the server's one-minute load average nears the limit, and wait while it is above.
# A good limit is its count of cores. `source: local` is the machine that crawls.
#
# breaker:
#   load: {source: "http://example.com:9100/metrics", limit: 4}
"""
    return _BREAKER.sub(example, body)


def _is_this_machine(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host in ("localhost", socket.gethostname().lower()) or host.endswith(".localhost")
