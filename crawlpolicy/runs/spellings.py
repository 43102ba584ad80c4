"""Finding the URL on a policy's map that a person means by what they have typed."""

from collections.abc import Collection
from functools import cached_property

from crawlpolicy.causes import Cause
from crawlpolicy.crawl.seeds import urls_of
from crawlpolicy.errors import UsageError
from crawlpolicy.policy.addresses import BLANKS, clean_url
from crawlpolicy.policy.schema import Policy
from crawlpolicy.runs.lookup import latest_run
from crawlpolicy.scope.scope import Scope
from crawlpolicy.store.database import Connection
from crawlpolicy.store.map.queries import urls_on_map
from crawlpolicy.store.map.queues import queue_origins
from crawlpolicy.text import quoted
from crawlpolicy.urls import host_of, is_web, origin_of


class Spellings:
    """Spells typed URLs as a policy's runs do. Without the policy, only its map can tell."""

    def __init__(self, connection: Connection, name: str, policy: Policy | None) -> None:
        self._connection = connection
        self._policy = policy
        self._scope = Scope(policy) if policy else None
        run = latest_run(connection, name)
        self._run_id = run.id if run and run.has_map and run.next_seq else None
        self._origins = queue_origins(connection, run.id) if run else set()
        self._hosts = set(map(host_of, self._origins))

    def of(self, text: str) -> list[str]:
        """Return what the text may mean: after the mutators, and without a scheme under both."""
        text = text.strip(BLANKS)
        try:
            typed = [text] if is_web(text) and self._on_map([text]) else [clean_url(text)]
        except ValueError as error:
            raise UsageError(str(error)) from None
        if not _has_scheme(text):
            typed.append(clean_url(f"http://{text.removeprefix('//')}"))
        spelt = (self._scope.judge(u).url if self._scope else u.partition("#")[0] for u in typed)
        # A run that began before a mutator was added has the URL as it was typed.
        return list(dict.fromkeys([*spelt, *sorted(self._on_map(typed))]))

    def to_block(self, text: str) -> tuple[list[str], str | None]:
        """Return the URLs to blocklist, and a warning if that may have no effect."""
        if "*" in text and not self._is_met(text):
            raise UsageError(
                f"{quoted(text)} is a pattern, and the blocklist takes whole URLs; "
                "leave out a part of a site with an exclude filter in the policy"
            )
        urls = self.of(text)
        if met := self._on_map(urls):
            return urls if _has_scheme(text) else sorted(met), None
        host = host_of(urls[0])
        is_offsite = host not in self._hosts and self._is_offsite(urls[0])
        if is_offsite and not _has_scheme(text):
            raise UsageError(
                f"{quoted(text)} is no URL of this policy's sites; "
                "write it in full, as in https://example.com/page"
            )
        urls = [url for url in urls if origin_of(url) in self._origins] or urls
        if len(urls) > 1 and self._policy and origin_of(urls[1]) not in self._seed_origins:
            del urls[1]  # The site is not crawled over http.
        if is_offsite:
            return urls, f"No seed or allow entry names {host}; check its spelling."
        if self._run_id:
            return urls, f"Run {self._run_id} has not met {urls[0]}; check its spelling."
        return urls, None

    @cached_property
    def _seed_origins(self) -> set[str]:
        entries = self._policy.seeds if self._policy else ()
        seeds = (seed for entry in entries for seed in urls_of(entry, self._connection))
        return self._origins | {origin_of(seed.url) for seed in seeds}

    def _is_met(self, text: str) -> bool:
        try:
            return bool(self._on_map(self.of(text)))
        except UsageError:
            return False

    def _is_offsite(self, url: str) -> bool:
        if self._scope and self._scope.names_literally(host_of(url)):
            return False
        if not {".", ":"} & set(host_of(url)):
            return True  # A bare word, which even links.offsite would not lead to.
        return bool(self._scope and Cause.of(self._scope.judge(url).reason) is Cause.OFFSITE)

    def _on_map(self, urls: Collection[str]) -> set[str]:
        return urls_on_map(self._connection, self._run_id, urls) if self._run_id else set()


def _has_scheme(text: str) -> bool:
    return text.strip(BLANKS).lower().startswith(("http:", "https:"))
