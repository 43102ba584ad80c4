"""The warm share: how many of a run's pages and variants a visitor would hit."""

from collections import Counter
from collections.abc import Collection, Iterator

from crawlpolicy.causes import BY_HAND, Cause
from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.policy.sections.cache import Warming
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.map import warmth
from crawlpolicy.store.map.queries import StatusCount, load_status_counts
from crawlpolicy.store.map.variants import load_variants
from crawlpolicy.store.map.warmth import WARM
from crawlpolicy.store.runs.warm_samples import WarmSample, load_warm_samples
from crawlpolicy.store.states import Stage, Status

EXPIRED = "expired"
_WARM = "warm"


def measure_warmth(connection: Connection, cache: Warming, run_id: int, now: float) -> WarmSample:
    """Read the whole map. Reports show the last sample that was saved, which costs no scan."""
    counts = load_status_counts(connection, run_id)
    variants = load_variants(connection, run_id)
    states = {variant.id: Counter[str]() for variant in variants}
    for variant_id, state, count in _states(connection, run_id, counts, now):
        states.get(variant_id, Counter())[state] += count
    counts = [each for each in counts if each.variant_id in states]
    has_misses = any(each[CacheStatus.MISS] for each in states.values())
    rates = _stored_rates(connection, cache, run_id, counts) if has_misses else {}
    for variant in variants:
        own = states[variant.id]
        if variant.stage != Stage.DONE:
            # It has yet to meet the pages that the first variant has.
            own[Status.WAITING] += max(states[variants[0].id].total() - own.total(), 0)
        stored = round(own[CacheStatus.MISS] * rates.get(variant.id, 0))
        own.update({_WARM: stored, CacheStatus.MISS: -stored})
    has_signal = any(each.cache not in ("", CacheStatus.UNKNOWN) for each in counts)
    is_known = bool(cache.verify) and has_signal and (bool(rates) or not has_misses)

    def share(of: Counter[str]) -> float | None:
        return of[_WARM] / of.total() if is_known and of.total() else None

    total = sum(states.values(), Counter[str]())
    cold = {str(state): count for state, count in total.most_common() if state != _WARM}
    shares = {variant.name: share(states[variant.id]) for variant in variants}
    is_estimate = is_known and has_misses and cache.verify < 1
    return WarmSample(now, share(total), total.total(), is_estimate, cold, shares)


def warm_samples(store: Store, run_id: int) -> list[WarmSample]:
    with store.read() as connection:
        return load_warm_samples(connection, run_id)


def _states(
    connection: Connection, run_id: int, counts: Collection[StatusCount], now: float
) -> Iterator[tuple[int, str, int]]:
    """Yield a variant, a state, and how many pages to add to it."""
    for each in counts:
        if each.status == Status.FETCHED:
            state = _WARM if each.cache in WARM else each.cache or CacheStatus.UNKNOWN
            yield each.variant_id, state, each.count
        elif each.status in (Status.WAITING, Status.FAILED, Status.BLOCKLISTED):
            yield each.variant_id, each.status, each.count
        elif each.status == Status.SKIPPED and each.cause == Cause.ROBOTS_TXT:
            # A robots.txt that could not be read is nobody's choice.
            yield each.variant_id, Status.FAILED, each.count
    for status, reason, state in (
        (Status.BLOCKLISTED, BY_HAND, Status.BLOCKLISTED),
        (Status.SKIPPED, Cause.ROBOTS_DISALLOWED, Status.FAILED),
    ):
        excluded = warmth.count_with_reason(connection, run_id, status, reason)
        yield from ((variant_id, state, -count) for variant_id, count in excluded.items())
    for (variant_id, cache), count in warmth.count_expired(connection, run_id, now).items():
        if cache in (*WARM, CacheStatus.MISS):
            yield variant_id, _WARM if cache in WARM else cache, -count
            yield variant_id, EXPIRED, count
    for variant_id in _cold_redirects(warmth.load_redirects(connection, run_id), now):
        yield variant_id, Status.REDIRECTED, 1


def _cold_redirects(redirects: Collection[warmth.Redirect], now: float) -> Iterator[int]:
    """Yield the variant of each redirect that leads to no warm page."""
    by_id = {(each.variant_id, each.url_id): each for each in redirects}
    for first in redirects:
        last, seen = first, {first.url_id}
        while last.redirect_id not in seen and (
            following := by_id.get((last.variant_id, last.redirect_id))
        ):
            seen.add(last.redirect_id)
            last = following
        # An unverified target is left to the estimate.
        is_stored = last.cache in (*WARM, CacheStatus.MISS)
        is_warm = is_stored and (last.expires_at is None or last.expires_at > now)
        is_way_out = last.status == Status.SKIPPED and not first.is_listed
        if not (is_warm or is_way_out):
            yield first.variant_id


def _stored_rates(
    connection: Connection, cache: Warming, run_id: int, counts: Collection[StatusCount]
) -> dict[int, float]:
    """Return the share of each variant's verified misses that the cache has stored."""
    uncacheable = warmth.load_uncacheable(connection, run_id)
    # What shows outside the sample showed at the first request, so those pages were no misses.
    evident = {reason for _, url_id, reason in uncacheable if not cache.verifies(url_id)}
    lost = Counter(variant_id for variant_id, _, reason in uncacheable if reason not in evident)
    stored = Counter[int]()
    for each in counts:
        stored[each.variant_id] += each.count * (each.cache == CacheStatus.WARMED)
    if not (verified := stored + lost):
        return {}
    overall = stored.total() / verified.total()
    return {id_: stored[id_] / verified[id_] if verified[id_] else overall for id_ in stored}
