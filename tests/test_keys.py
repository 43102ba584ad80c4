"""Keys of the policy, and arguments of a run, each against a near miss."""

from array import array

import pytest

from crawlpolicy.content.labels import LabelInput, labels_for
from crawlpolicy.errors import NothingToDo
from crawlpolicy.impact.breaker import Breaker
from crawlpolicy.impact.outcomes import outcome_of
from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.policy.operator import read_operator
from crawlpolicy.runs.lifecycle import RunOutcome, begin_session, end_session
from crawlpolicy.runs.options import read_options
from crawlpolicy.runs.transitions import RunEvent
from crawlpolicy.scope.pagerank import page_rank
from crawlpolicy.sync.pruning import is_held


def load(text):
    return parse_policy(text, need_seeds=False)


@pytest.mark.parametrize(
    ("when", "holds"),
    [
        ("url: /teas/", True),
        ("url: /pots/", False),
        ("status: [200, 404]", True),
        ("status: 404", False),
        ("cache: hit", True),
        ("cache: miss", False),
        ("url: /teas/, status: 200, cache: hit, header: {Server: NGINX}, selector: h1", True),
        ("url: /teas/, status: 200, cache: hit, header: {Server: NGINX}, selector: h2", False),
    ],
)
def test_a_label_is_set_when_all_its_conditions_hold(when, holds):
    rules = load(f"labels: [{{target: url, when: {{{when}}}, set: {{code: 007}}}}]").labels
    headers = {"server": "nginx/1.22", "content-type": "text/html"}
    answer = LabelInput("https://shop.test/teas/1", 200, headers, b"<h1>Tea</h1>", "hit")

    assert labels_for(rules, answer) == ({answer.url: {"code": "007"}} if holds else {})


@pytest.mark.parametrize(("rules", "trips"), [("{}", False), ("{error_rate: 20%}", True)])
def test_error_rate_decides_whether_one_failure_in_four_trips_the_breaker(rules, trips):
    breaker = Breaker(load(f"breaker: {rules}").breaker, 8)
    outcomes = (outcome_of(500 if n % 4 == 3 else 200, 0.1, 0, None) for n in range(60))

    findings = (breaker.record(str(n), each, n + 1, n + 1.1) for n, each in enumerate(outcomes))
    decisions = (breaker.conclude_check(99) if each.needs_check else each for each in findings)

    assert any(decision.trip for decision in decisions) == trips


@pytest.mark.parametrize(
    ("params", "rank"),
    [("{}", 37 / 57), ("{max_iterations: 1}", 0.7125), ("{tolerance: 0.5}", 0.6605703)],
)
def test_page_rank_stops_at_its_iterations_or_its_tolerance(params, rank):
    ranker = load(f"ranker: {{kind: page_rank, params: {params}}}").ranker

    ranks = page_rank(array("q", [1]), array("q", [2]), ranker.params)

    assert ranks[2] == pytest.approx(rank, abs=1e-6)


@pytest.mark.parametrize(
    ("sync", "gone", "total", "held"),
    [
        ("{}", 20, 100, False),
        ("{}", 21, 100, True),
        ("{}", 5, 5, False),
        ("{max_prune: 50%}", 50, 100, False),
        ("{max_prune: 50%}", 51, 100, True),
    ],
)
def test_a_removal_is_held_over_max_prune_and_over_five(sync, gone, total, held):
    assert is_held(load(f"sync: {sync}").sync, gone, total) == held


def test_three_runs_may_work_at_once_unless_the_operator_says_otherwise():
    assert read_operator({}).max_parallel_runs == 3


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_only_if_due_waits_for_the_interval_and_restart_leaves_the_paused_run(store):
    policy = "seeds: [{kind: static_list, params: {urls: shop.test}}]\n"
    policy += "schedule: {crawl_interval: 1h}"

    def run(then, **arguments):
        worker_session = begin_session(store, read_options({"policy": policy, **arguments}, {}))
        end_session(store, worker_session, RunOutcome(then))
        return worker_session.run_id

    assert run(RunEvent.COMPLETE, if_due="true") == 1
    with pytest.raises(NothingToDo):
        run(RunEvent.COMPLETE, if_due="true")
    assert [run(RunEvent.INTERRUPT), run(RunEvent.INTERRUPT)] == [2, 2]
    assert run(RunEvent.COMPLETE, restart="true") == 3
