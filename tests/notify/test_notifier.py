"""What the store shows to be wrong, and which process tells of it."""

import json
import threading
import time

import pytest

from crawlpolicy.causes import HOLDS, PRUNING
from crawlpolicy.notify import sending
from crawlpolicy.notify.messages import Message
from crawlpolicy.notify.notifier import Notifier
from crawlpolicy.operations.redaction import redact_unchecked
from crawlpolicy.policy.errors import PolicyError, Problem
from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.policy.operator import Operator
from crawlpolicy.policy.source.sandbox import with_mark
from crawlpolicy.runs.lifecycle import register
from crawlpolicy.runs.policy_folder import PolicyFolder
from crawlpolicy.scheduler import notifications, scheduler
from crawlpolicy.store.map.seeds import SeedRow, save_seeds
from crawlpolicy.store.runs.leases import HostRow, save_hosts
from crawlpolicy.store.runs.notices import save_notices
from crawlpolicy.store.runs.runs import add_run, load_run, update_run
from tests.support import Reply

URL = "json://127.0.0.1/Zq81xKw0pLm3"
SEEDS = "name: shop\nseeds: [{kind: static_list, params: {urls: 'http://127.0.0.1/'}}]\n"
TEXT = f"{SEEDS}notify: {{url: '{URL}'}}\n"


@pytest.fixture
def sent(monkeypatch):
    """The last word of each title."""
    words = []

    def send(_receiver, message):
        words.extend([message.title.split()[-1]] if message else [])

    monkeypatch.setattr(sending, "send", send)
    monkeypatch.setattr(notifications, "CHECK_SECONDS", 0)
    return words


def add(store, **values):
    with store.write() as connection:
        return add_run(connection, "shop", policy_text="", arguments={}, **values)


def check(store):
    Notifier(store).check_and_wait(parse_policy(TEXT))


def test_two_processes_that_see_one_failure_send_one_message(store, monkeypatch):
    messages, release = [], threading.Event()
    monkeypatch.setattr(sending, "send", lambda _, m: (messages.append(m), release.wait(5)))
    add(store, status="error", reason=f"no page was fetched from {URL}")
    first, second = Notifier(store), Notifier(store)
    first.check(parse_policy(TEXT))
    second.check(parse_policy(TEXT))
    release.set()
    first.wait()
    second.check_and_wait(parse_policy(TEXT))

    assert [each.body.split(";")[0] for each in messages] == [
        "Run 1 failed: no page was fetched from ***"
    ]


def test_what_a_receiver_has_missed_is_sent_later_but_not_at_every_check(store, sent, monkeypatch):
    attempts, notifier = [], Notifier(store)

    def refuse(_receiver, message):
        attempts.append(message)
        raise sending.NotSent(Problem("shop.yaml:3", "refused"))

    add(store, status="error", reason="down")
    with monkeypatch.context() as patch:
        patch.setattr(sending, "send", refuse)
        for _ in range(3):
            notifier.check(parse_policy(TEXT))
            notifier.wait()
    check(store)
    check(store)

    assert (len(attempts), sent) == (1, ["error"])


def test_under_keep_warm_cold_spells_and_trips_begin_and_end(store, sent):
    run_id = add(store, status="processing")
    with store.write() as connection:
        register(store, connection, run_id)
    for state, trip_age in [
        ("warm", 9999),
        ("cold", 9999),
        ("cold", 9999),
        ("warm", 9999),
        ("warm", 1),
        ("warm", 9999),
    ]:
        trips = json.dumps([(time.time() - trip_age, "errors", 30)])
        host = HostRow("shop.test", None, None, 1, 0, 9, 9, 0, 1, None, 0, 0, 0, trips)
        with store.write() as connection:
            update_run(connection, run_id, keep_state=state)
            save_hosts(connection, run_id, [host])
        check(store)

    assert sent == ["cold", "recovered", "tripped", "recovered"]


@pytest.fixture
def tick(store, tmp_path, monkeypatch):
    """One round of `serve`, whose folder is `tmp_path`, and which starts no process."""
    monkeypatch.setattr(scheduler.RunScheduler, "_launch", lambda *_: None)
    serve = scheduler.RunScheduler(store, PolicyFolder(tmp_path, {}), Operator())
    return lambda: (serve.tick(), serve._notifications.close())


def test_serve_tells_of_a_file_that_no_longer_loads_and_of_its_repair(store, tmp_path, sent, tick):
    add(store, status="completed")
    for text in (TEXT, f"{TEXT}filterz: ${{UNSET}}", TEXT):
        (tmp_path / "shop.yaml").write_text(text)
        for _ in range(3):
            tick()

    assert sent == ["error", "recovered"]


def test_serve_tells_of_a_dead_run_from_outside_its_folder(store, tmp_path, sent, tick):
    (path := tmp_path / "elsewhere.txt").write_text(TEXT)
    add(store, status="processing", policy_path=str(path))
    tick()
    tick()

    assert sent == ["error"]


@pytest.mark.parametrize(
    ("is_scheduled", "age", "status"),
    [(True, 61, "pending"), (True, 30, "paused"), (False, 61, "paused")],
)
def test_serve_resumes_a_scheduled_run_a_minute_after_a_fault(
    store, tick, is_scheduled, age, status
):
    times = dict.fromkeys(["last_activity_at", "queued_at"], time.time() - age)
    run_id = add(store, status="paused", paused_for="fault", is_scheduled=is_scheduled, **times)
    tick()

    with store.read() as connection:
        assert load_run(connection, run_id).status == status


def test_a_receiver_that_hangs_is_given_up(serve, monkeypatch):
    hook = serve({"/": Reply(hold=threading.Event())})
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 2)
    [receiver] = parse_policy(
        f"{SEEDS}notify: {{url: 'json://{hook.host}:{hook.port}/?rto=99'}}"
    ).notify

    with pytest.raises(sending.NotSent, match="has not answered in 2 s"):
        sending.send(receiver, Message("title", "body", "info"))


@pytest.mark.parametrize("url", [URL, "${UNSET:-json://127.0.0.1/}", "${HOOK}?template=a.json"])
def test_a_policy_from_the_dashboard_cannot_write_its_own_url(url):
    def load(written):
        text = with_mark(f"{SEEDS}notify: {{url: '{written}'}}")
        return parse_policy(text, fallback={"CRAWLPOLICY_VAR_HOOK": f"{URL}/ours"})

    assert load("${HOOK}").notify[0].url == f"{URL}/ours"
    with pytest.raises(PolicyError, match="--env NOTIFY_URL"):
        load(url)


@pytest.mark.parametrize(
    ("section", "words"),
    [
        ("{url: Zq81xKw0pLm3}", "an Apprise URL"),
        (f"{{url: '{URL}', when: [eror]}}", "error"),
        (f"{{url: '{URL}', when: []}}", "at least one"),
        (f"['{URL}']", "url: "),
    ],
)
def test_a_mistake_is_named_without_the_url(section, words):
    with pytest.raises(PolicyError, match=words) as caught:
        parse_policy(f"{SEEDS}notify: {section}")

    assert "Zq81" not in str(caught.value)


def test_the_url_is_in_no_shown_text_and_a_new_one_rejudges_nothing():
    source = parse_policy(f"{TEXT}# - {{url: '{URL}/old'}}").source

    assert "Zq81" not in source.text + redact_unchecked(f"notify:\n- url: {URL}\nbroken: [")
    assert source.fingerprint == parse_policy(SEEDS).source.fingerprint


@pytest.fixture
def bodies(monkeypatch):
    texts = []
    monkeypatch.setattr(sending, "send", lambda _, message: texts.append(message.body))
    return texts


def test_removals_that_follow_suspect_changes_are_told_too(store, bodies):
    for topic, text in (HOLDS, "20 are suspect"), (PRUNING, "12 are gone"), (PRUNING, "13 are"):
        run_id = add(store, status="completed", reason=text)
        with store.write() as connection:
            save_notices(connection, run_id, {topic: text})
        check(store)

    assert bodies == ["20 are suspect", "12 are gone\nOver: changes held."]


def test_a_failed_seed_and_a_trip_are_told_with_what_to_do(store, bodies):
    run_id = add(store, status="completed")
    reason = "sitemap U was not read (HTTP 404: Not Found)"
    trips = json.dumps([(time.time(), "errors", 30)])
    host = HostRow("shop.test", None, None, 1, 0, 9, 9, 0, 1, None, 0, 0, 0, trips)
    with store.write() as connection:
        save_seeds(connection, [SeedRow(run_id, 1, "sitemap", "U", False, None, reason=reason)])
        save_hosts(connection, run_id, [host])
    check(store)

    _, for_seed, _, for_trip = bodies[0].splitlines()
    assert for_seed.startswith("What to do: check the address, under seeds")
    assert for_trip.startswith("What to do: check that the server is up")
