"""`/metrics`, for Prometheus. Every figure is read from the store, so a restart loses none."""

from datetime import datetime

from fastapi import APIRouter, Response
from prometheus_client import CollectorRegistry, Gauge, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.reports.hosts import list_slowed_hosts
from crawlpolicy.reports.policies import PolicyCard, last_completed_at
from crawlpolicy.reports.records import RunReport, VariantReport
from crawlpolicy.store.states import UNFINISHED, KeepState, RunStatus

router = APIRouter()

GAUGES = {
    "runs": ("Unfinished runs.", "status"),
    "max_parallel_runs": ("How many runs may work at once.", ""),
    "policy_problems": ("Faults in a policy's file.", "file"),
    "next_due_timestamp_seconds": ("When the schedule next starts the policy.", "policy"),
    "last_completed_timestamp_seconds": ("When a run last completed.", "policy"),
    "run_failed_seeds": ("Seeds of the latest run that failed.", "policy"),
    "run_needs_attention": ("1 if it completed with something held or missed.", "policy"),
    "run_status": ("1 for the status of the policy's latest run.", "policy status"),
    "run_cold": ("1 while a run that keeps a cache warm misses `require`.", "policy"),
    "run_duration_seconds": ("How long the latest run has taken.", "policy"),
    "run_finished_timestamp_seconds": ("When the latest run ended.", "policy"),
    "run_requests_in_flight": ("Requests that await their answer.", "policy"),
    "run_pages": ("URLs of the latest run.", "policy variant status"),
    "run_cache_pages": ("Pages of the latest run, by cache status.", "policy variant cache"),
    "run_warm_ratio": ("The share of pages that a visitor would hit.", "policy variant"),
    "run_coverage_ratio": ("The warm share of the cacheable pages.", "policy variant"),
    "host_learnt_rate": ("The requests a second that a host's limiter allows.", "policy host"),
    "host_learnt_concurrency": ("The requests at once that an origin takes.", "policy host"),
}


class _Gauges:
    """The gauges of one request for `/metrics`, in a registry of their own."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self._gauges = {
            name: Gauge(name, about, labels.split(), "crawlpolicy", registry=self.registry)
            for name, (about, labels) in GAUGES.items()
        }

    def set(self, name: str, value: float | None, *labels: str) -> None:
        if value is not None:
            (self._gauges[name].labels(*labels) if labels else self._gauges[name]).set(value)

    def add_policy(self, card: PolicyCard) -> None:
        if card.file:
            self.set("policy_problems", len(card.problems), card.file)
        self.set("next_due_timestamp_seconds", _seconds(card.next_due_at), card.name)
        if card.latest:
            self._add_run(card.latest)
        for variant in card.variants:
            self._add_variant(card.name, variant)

    def _add_run(self, run: RunReport) -> None:
        for status in RunStatus:
            self.set("run_status", run.status == status, run.policy, status)
        self.set("run_failed_seeds", run.failed_seeds, run.policy)
        is_unmet = run.status == RunStatus.COMPLETED and bool(run.reason)
        self.set("run_needs_attention", is_unmet, run.policy)
        if run.keep_state:
            self.set("run_cold", run.keep_state == KeepState.COLD, run.policy)
        self.set("run_duration_seconds", run.duration, run.policy)
        self.set("run_finished_timestamp_seconds", _seconds(run.finished_at), run.policy)
        self.set("run_requests_in_flight", run.threads, run.policy)

    def _add_variant(self, policy: str, variant: VariantReport) -> None:
        for status, count in variant.pages.items():
            self.set("run_pages", count, policy, variant.name, status)
        for cache, count in variant.cache.items():
            self.set("run_cache_pages", count, policy, variant.name, cache)
        self.set("run_warm_ratio", variant.warm, policy, variant.name)
        self.set("run_coverage_ratio", variant.coverage, policy, variant.name)


@router.get("/metrics")
def metrics(service: ServiceDep) -> Response:
    gauges, cards = _Gauges(), service.policies()
    for card in cards:
        gauges.add_policy(card)
        completed = last_completed_at(service.store, card.name)
        gauges.set("last_completed_timestamp_seconds", completed, card.name)
        for host in list_slowed_hosts(service.store, card.latest.id) if card.latest else ():
            gauges.set("host_learnt_rate", host.learnt_rate, card.name, host.host)
            gauges.set("host_learnt_concurrency", host.learnt_concurrency, card.name, host.host)
    statuses = list({card.name: card.latest.status for card in cards if card.latest}.values())
    for status in sorted(UNFINISHED):
        gauges.set("runs", statuses.count(status), status)
    gauges.set("max_parallel_runs", service.operator.max_parallel_runs)
    return Response(generate_latest(gauges.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _seconds(moment: str | None) -> float | None:
    return datetime.fromisoformat(moment).timestamp() if moment else None
