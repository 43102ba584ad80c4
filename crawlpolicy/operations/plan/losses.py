"""Why a page of the last run is missing from a replay."""

from collections.abc import Mapping
from typing import NamedTuple

from crawlpolicy.crawl.config import CrawlConfig
from crawlpolicy.operations.plan.replay import is_crawled
from crawlpolicy.scope.verdict import Source
from crawlpolicy.store.map.batch import MapRow


class LossReason(NamedTuple):
    """Why a page is lost, and the policy's line that causes it."""

    reason: str
    rule: str | None


class Losses:
    """Explains each page that the last run crawled and the replay does not."""

    def __init__(
        self, config: CrawlConfig, before: Mapping[int, MapRow], after: Mapping[int, MapRow]
    ) -> None:
        self._config = config
        self._before = before
        self._after = after
        self._inherited: dict[int, LossReason] = {}

    def explain(self, old: MapRow) -> LossReason:
        """Return why the page is refused, or else why the links that led to it no longer do."""
        return self._own(old) or self._of_ancestors(old)

    def _own(self, old: MapRow) -> LossReason | None:
        new = self._after.get(old.url_id)
        if new and not is_crawled(new):
            return LossReason(new.reason, new.rule)
        source = Source(new.source if new else old.source)
        verdict = self._config.scope.judge(old.url, old.depth, source)
        if not (new or verdict.admitted):
            return LossReason(verdict.reason, verdict.rule)
        if verdict.url != old.url and (mutators := self._config.policy.mutators):
            return LossReason(f"{mutators[0].kind}: becomes {verdict.url}", mutators[0].at)
        return None

    def _of_ancestors(self, old: MapRow) -> LossReason:
        trail, loss = {old.url_id}, None
        while loss is None:
            parent = self._before.get(old.found_on_id or 0)
            if parent is None or parent.url_id in trail or old.source == Source.SITEMAP:
                loss = self._of_seed(old)
            elif own := self._own(parent):
                loss = LossReason(f"behind {parent.url} ({own.reason})", own.rule)
            elif new := self._after.get(parent.url_id):
                loss = self._of_dead_end(new)
            else:
                trail.add(parent.url_id)
                old, loss = parent, self._inherited.get(parent.url_id)
        self._inherited.update(dict.fromkeys(trail, loss))
        return loss

    def _of_dead_end(self, page: MapRow) -> LossReason:
        verdict = self._config.scope.judge(page.url, page.depth, Source(page.source))
        if not verdict.follow:
            return LossReason(f"behind {page.url} ({verdict.reason})", verdict.rule)
        if not page.follow:
            seed = self._config.seeds[page.seed_id]
            return LossReason(f"behind {page.url} (follow_links is false)", seed.listed.at)
        return LossReason(f"no stored link of {page.url} leads to it", None)

    def _of_seed(self, old: MapRow) -> LossReason:
        seed = self._config.seeds.get(old.seed_id)
        if seed and seed.sitemap and seed.sitemap.limit:
            reason = f"sitemap: the limit of {seed.sitemap.limit:,} entries is reached"
            return LossReason(reason, seed.sitemap.where("limit"))
        return LossReason("no seed leads to it any more", None)
