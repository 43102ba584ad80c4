"""A policy from the answers to a form: what `init` writes for the job, with the answers put in."""

import re
from dataclasses import dataclass
from io import StringIO
from typing import Any
from urllib.parse import urlsplit

from ruamel.yaml import YAML

from crawlpolicy.errors import UsageError
from crawlpolicy.operations.exclusions import deny_entry
from crawlpolicy.operations.init import Template, draft_policy, section_of
from crawlpolicy.policy.limits import MAX_POLICY_BYTES
from crawlpolicy.urls import host_of, origin_of, without_www

_KINDS = (
    (re.compile(r"(?i)\.xml(\.gz)?$|^/robots\.txt$"), "sitemap"),
    (re.compile(r"/llms\.txt$"), "llms_txt"),
)


@dataclass(frozen=True, slots=True)
class StartUrl:
    """A page, a sitemap or an llms.txt at which a new policy starts."""

    url: str
    follow_links: bool = True
    max_pages: int | None = None

    @property
    def kind(self) -> str:
        path = urlsplit(self.url).path
        return next((kind for pattern, kind in _KINDS if pattern.search(path)), "static_list")


@dataclass(frozen=True, slots=True)
class NewPolicy:
    """What a user asks of a new policy. An empty value keeps the job's default."""

    name: str
    job: Template
    starts: tuple[StartUrl, ...]
    reads_sitemaps: bool = False
    exclusions: tuple[str, ...] = ()
    concurrency: int | None = None
    delay: str = ""
    crawl_interval: str = ""
    window: str = ""
    timezone: str = ""
    keeps_warm: bool = False
    warms_mobile: bool = False
    sync_dir: str = ""
    stays_in_section: bool = False

    def text(self) -> str:
        if not self.starts:
            raise UsageError("give at least one URL to start from")
        root = origin_of(self.starts[0].url)
        policy: dict[str, Any] = YAML(typ="safe", pure=True).load(draft_policy(root, self.job)[1])
        # The file names the policy, and the form sets the pace.
        del policy["name"]
        policy.pop("breaker", None)
        policy["seeds"] = self._seeds()
        policy["filters"] = [*self._filters(), *policy["filters"]]
        policy["impact"] = [self._impact_rule()]
        if self.job is Template.WARM:
            policy["cache"] |= _given(keep_warm=self.keeps_warm)
            if self.warms_mobile:
                policy["simulation"] = {"devices": ["desktop", "mobile"]}
        if self.job is Template.SYNC:
            policy["sync"]["dir"] = self.sync_dir or f"documents/{self.name}"
        policy |= _given(schedule=self._schedule())
        text = "\n".join(_as_yaml({key: value}) for key, value in policy.items())
        # Left as it is, "${" would name a variable.
        return text.replace("${", "$${")

    def _seeds(self) -> list[dict[str, Any]]:
        by_kind: dict[str, list[dict[str, Any]]] = {}
        for start in self.starts:
            entry = {"url": start.url, "follow_links": start.follow_links}
            by_kind.setdefault(start.kind, []).append(entry | _given(max_pages=start.max_pages))
        seeds = [_entry(kind, urls=urls) for kind, urls in by_kind.items()]
        # A sitemap would bring pages that a limit, or not following links, is meant to keep out.
        unlimited = [
            origin_of(start.url)
            for start in self.starts
            if start.kind == "static_list" and start.follow_links and not start.max_pages
        ]
        if self.reads_sitemaps and unlimited:
            seeds.append(_entry("sitemap", urls=[*dict.fromkeys(unlimited)], discover=True))
        return seeds

    def _filters(self) -> list[dict[str, Any]]:
        filters = []
        if self.exclusions:
            hosts = {host_of(start.url) for start in self.starts}
            deny = [deny_entry(each, hosts) for each in self.exclusions]
            filters.append(_entry("url_patterns", deny=deny))
        # The pages that a sitemap or an llms.txt lists may be anywhere on its site.
        sections = [
            (host_of(start.url), section_of(start.url) if start.kind == "static_list" else "")
            for start in self.starts
        ]
        if self.job is Template.SYNC and self.stays_in_section and any(p for _, p in sections):
            allow = [_section_regex(*section) for section in dict.fromkeys(sections)]
            filters.append(_entry("regex_patterns", allow=allow))
        return filters

    def _impact_rule(self) -> dict[str, Any]:
        usual = 1 if self.delay else 2 if self.job is Template.WARM else 3
        return {"site": "*", "concurrency": self.concurrency or usual} | _given(delay=self.delay)

    def _schedule(self) -> dict[str, Any]:
        is_continuous = self.job is Template.WARM and self.keeps_warm
        if self.window and not (self.crawl_interval or is_continuous):
            raise UsageError("hours alone start no run; also say how often it should run")
        if self.timezone and not self.window:
            raise UsageError("a time zone is only for the hours; give those too, or leave it out")
        return _given(
            crawl_interval=self.crawl_interval, window=self.window, timezone=self.timezone
        )


def _as_yaml(section: dict[str, Any]) -> str:
    """Indent as the manual does, so that its examples can be pasted in."""
    yaml, text = YAML(), StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = MAX_POLICY_BYTES
    yaml.dump(section, text)
    return text.getvalue()


def _entry(kind: str, **params: object) -> dict[str, Any]:
    return {"kind": kind, "params": params}


def _given(**values: object) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _section_regex(host: str, path: str) -> str:
    name = re.escape(without_www(host))
    return rf"^https?://(www\.)?{name}(:\d+)?{re.escape(path)}([/?]|$)"
