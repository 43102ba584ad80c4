"""What a policy would gain, lose and prune, compared with its latest run."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from crawlpolicy.crawl.config import NO_WORKER, CrawlConfig, load_labels
from crawlpolicy.crawl.map.admission import NO_SEED
from crawlpolicy.crawl.seeds import register_seeds
from crawlpolicy.operations.plan.losses import Losses
from crawlpolicy.operations.plan.replay import Replay, is_crawled
from crawlpolicy.operations.plan.unused import unused_entries
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.runs.lookup import require_latest_run
from crawlpolicy.scope.checks import check_seeds
from crawlpolicy.scope.scope import Scope
from crawlpolicy.scope.verdict import SEED_SOURCES
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.map.batch import MapBatch, MapRow
from crawlpolicy.store.map.seeds import load_seeds
from crawlpolicy.store.map.variants import load_variants
from crawlpolicy.store.runs.runs import LARGEST_ID, RunRow
from crawlpolicy.store.site.documents import Documents
from crawlpolicy.store.states import RunStatus, Status
from crawlpolicy.sync.pruning import is_held, refused_documents


class Change(StrEnum):
    """What a policy change does to a URL, a document or an entry of the policy."""

    GAINED = "gained"
    LOST = "lost"
    PRUNED = "pruned"
    UNUSED = "unused"


@dataclass(frozen=True, slots=True)
class Effect:
    """One change, with its reason and the policy's line that causes it."""

    url: str | None
    change: Change
    reason: str
    rule: str | None


@dataclass(frozen=True, slots=True)
class Total:
    """How many URLs one rule changes in one way."""

    change: Change
    rule: str | None
    urls: int


@dataclass(frozen=True, slots=True)
class Plan:
    """The effects of a policy, compared with the run `run_id`."""

    run_id: int
    effects: list[Effect]
    notes: list[str]

    def totals(self) -> list[Total]:
        counted = Counter((each.change, each.rule) for each in self.effects if each.url)
        return [Total(*key, urls) for key, urls in counted.most_common()]


def make_plan(store: Store, policy: Policy, operator: Operator) -> Plan:
    check_seeds(policy)
    with store.read() as connection:
        run, scope = require_latest_run(connection, policy.name), Scope(policy)
        load_labels(connection, policy, scope)
        known_seeds = sum(1 for _ in load_seeds(connection, run.id))
        seeds = register_seeds(connection, run.id, policy, save=False)
        config = CrawlConfig(run, NO_WORKER, policy, operator, seeds, scope)
        before = _first_map(connection, run.id)
        after = Replay(connection, config, before).run()
        documents = [row.url for row in Documents(connection, policy.name).all()]
        pruned = _pruned(connection, policy, after)
    known = {*documents, *(row.url for rows in (before, after) for row in rows.values())}
    unused = [Effect(None, Change.UNUSED, *each) for each in unused_entries(policy, known)]
    effects = [*_gained(before, after), *_lost(config, before, after), *pruned, *unused]
    notes = [*_caveats(run, config, known_seeds)]
    notes += _pruning_notes(policy, len(pruned), len(documents))
    return Plan(run.id, effects, notes)


def _first_map(connection: Connection, run_id: int) -> dict[int, MapRow]:
    batches = [MapBatch(connection, run_id, v.id, 0) for v in load_variants(connection, run_id)[:1]]
    rows = (row for b in batches for status in Status for row in b.in_order(status, 0, LARGEST_ID))
    return {row.url_id: row for row in sorted(rows, key=lambda row: row.seq)}


def _gained(before: Mapping[int, MapRow], after: Mapping[int, MapRow]) -> Iterator[Effect]:
    for row in after.values():
        old = before.get(row.url_id)
        if is_crawled(row) and not is_crawled(old):
            reason = f"{row.reason}; was refused ({old.reason})" if old else row.reason
            yield Effect(row.url, Change.GAINED, reason, row.rule)


def _lost(
    config: CrawlConfig, before: Mapping[int, MapRow], after: Mapping[int, MapRow]
) -> Iterator[Effect]:
    losses = Losses(config, before, after)
    for old in before.values():
        # A page that was fetched only because it has a document came from no seed.
        if is_crawled(old) and old.seed_id != NO_SEED and not is_crawled(after.get(old.url_id)):
            yield Effect(old.url, Change.LOST, *losses.explain(old))


def _pruned(connection: Connection, policy: Policy, after: Mapping[int, MapRow]) -> list[Effect]:
    listed = {row.url for row in after.values() if row.source in SEED_SOURCES}
    refused = refused_documents(connection, policy, listed) if policy.sync else []
    return [Effect(row.url, Change.PRUNED, why.reason, why.rule) for row, why in refused]


def _caveats(run: RunRow, config: CrawlConfig, known_seeds: int) -> Iterator[str]:
    if run.status != RunStatus.COMPLETED:
        yield f"Run {run.id} did not complete: what lies behind its waiting pages is not known."
    new = [seed for seed in config.seeds.values() if seed.sitemap and seed.id > known_seeds]
    if new:
        yield f"The entries of {len(new):,} new sitemap seeds are not known: {new[0].listed.url}"


def _pruning_notes(policy: Policy, pruned: int, total: int) -> Iterator[str]:
    if not (policy.sync and pruned):
        return
    amount = f"{pruned:,} of {total:,} documents"
    if not policy.sync.prune:
        yield f"{amount} are refused, and would be kept as sync.prune is false."
    elif is_held(policy.sync, pruned, total):
        yield f'Pruning {amount} is over max_prune, and would be held for "crawlpolicy prune".'
    else:
        yield f"The next run would remove {amount}."
