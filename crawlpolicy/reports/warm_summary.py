"""The summary's lines on how warm a run is, and on what has got worse."""

from collections.abc import Iterator

from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.reports.coverage import percent
from crawlpolicy.reports.records import RunDetails
from crawlpolicy.reports.runs import cause_counts
from crawlpolicy.reports.warmth import EXPIRED
from crawlpolicy.store.database import Store
from crawlpolicy.store.map.queries import load_status_counts
from crawlpolicy.store.runs.runs import completed_before
from crawlpolicy.store.runs.warm_samples import last_warm_sample
from crawlpolicy.store.states import RunStatus, Status

_ADVICE = {
    EXPIRED: "pages expired before the run ended; give them a longer lifetime, let the crawl go "
    "faster under impact, or set cache.keep_warm",
    CacheStatus.UNKNOWN: "pages with no cache signal count as cold; name theirs in cache.header",
    Status.REDIRECTED: "a redirect counts as cold unless it leads to a warm page",
}


def warm_lines(store: Store, run: RunDetails) -> Iterator[str]:
    with store.read() as connection:
        sample = last_warm_sample(connection, run.id)
    if sample is None or not any(run.cache.values()):
        return
    if sample.share is None:
        yield "  Warm: unknown; it takes a cache's signal, and cache.verify"
        return
    estimate = ", estimated from the verified sample" if sample.is_estimate else ""
    cold = ", ".join(f"{count:,} {state}" for state, count in sample.cold.items())
    pages = f"{sample.pages:,} page{'s' * (sample.pages != 1)}"
    yield f"  Warm: {percent(sample.share)} of {pages}{estimate}" + (cold and f"; cold: {cold}")
    advised = sample.cold.keys() - ({EXPIRED} if run.keep_state else set())
    yield from (f"    {advice}" for state, advice in _ADVICE.items() if state in advised)


def worse_lines(store: Store, run: RunDetails) -> Iterator[str]:
    """Compare a completed run with the one before it."""
    with store.read() as connection:
        earlier = completed_before(connection, run.policy, run.id)
        if earlier is None or run.status != RunStatus.COMPLETED:
            return
        then, now = (last_warm_sample(connection, id_) for id_ in (earlier, run.id))
        if then is None or now is None:
            return
        causes = cause_counts(load_status_counts(connection, earlier))
    worse = []
    if then.share is not None and (now.share is None or now.share < then.share):
        worse.append(f"warm: {percent(now.share)}, was {percent(then.share)}")
    if now.pages < then.pages:
        worse.append(f"pages: {now.pages:,}, was {then.pages:,}")
    explained = (Status.FAILED, CacheStatus.UNCACHEABLE)
    before, after = (
        {f"{each.status} ({each.cause})": each.count for each in found if each.status in explained}
        | {state: count for state, count in sample.cold.items() if state not in explained}
        for found, sample in ((causes, then), (run.causes, now))
    )
    worse += [
        f"{name}: {count:,}, was {before.get(name, 0):,}"
        for name, count in after.items()
        if count > before.get(name, 0)
    ]
    if worse:
        yield f"Worse than run {earlier}:"
        yield from (f"  {line}" for line in worse)
