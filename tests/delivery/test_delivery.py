"""The folder, a reader of the feed, a bucket and a webhook end with the same documents."""

import json
from contextlib import closing, suppress
from dataclasses import asdict
from itertools import repeat
from random import Random

import pytest

from crawlpolicy.content.documents.convert import Document
from crawlpolicy.delivery.sender import DeliveryFailed, Sender
from crawlpolicy.delivery.threads import FolderDelivery
from crawlpolicy.errors import UsageError
from crawlpolicy.operations.documents import delete_documents
from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.policy.source.sandbox import with_mark
from crawlpolicy.reports.feed import list_lags, read_feed
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.deliveries import list_destinations
from crawlpolicy.sync.documents import DocumentStore
from crawlpolicy.sync.merging import merge_duplicates
from crawlpolicy.sync.updates import DocumentUpdate
from tests.support.destinations import SECRET, Bucket, Reader, Receiver
from tests.support.library import article
from tests.support.system import wait_until


class Crash(BaseException):
    pass


@pytest.fixture
def receiver():
    with closing(Receiver()) as server:
        yield server


@pytest.fixture
def bucket():
    with closing(Bucket()) as server:
        yield server


def policy_text(*entries):
    seed = {"kind": "static_list", "params": {"urls": "http://127.0.0.1/"}}
    return json.dumps({"name": "kb", "seeds": [seed], "sync": {"to": entries}})


def edit(documents, connection, url, random):
    if random.random() < 0.15:
        content, suffix = b"\xff" + random.randbytes(4), ".png"
    else:
        headings = random.sample("ABCD", random.randint(1, 2))
        text = "".join(f"## {each}\n\n{f'Café {each}. ' * 40}\n\n" for each in headings)
        content, suffix = f'---\nurl: "{url}"\nhash: "0"\n---\n\n{text}'.encode(), ".md"
    digest = content.rpartition(b"---")[2].hex()
    document = Document("Title", digest, content, suffix=suffix, is_text=suffix == ".md")
    update = DocumentUpdate(url, key_of(url), document)
    documents.apply_updates(connection, 1, "", [update], may_hold=False)


def crash():
    raise Crash


def send_unreliably(server, sender, random):
    server.failures = iter(random.choices([None, None, None, "before", "after"], k=4))
    with suppress(Crash, DeliveryFailed):
        while sender.send_some(lambda: random.random() < 0.2 and crash()):
            pass


def change(store, documents, action, random):
    url = f"https://kb.test/{random.randrange(8)}"
    with suppress(Crash), store.write() as connection:
        if action in ("edit", "undo"):
            edit(documents, connection, url, random)
        if action == "undo":
            crash()
        if action == "merge":
            merge_duplicates(connection, documents, "kb", 1, merges=random.random() < 0.7)
    documents.write_files()
    if action == "delete":
        delete_documents(store, "kb", [url])


@pytest.mark.parametrize("seed", [0])
def test_every_copy_ends_with_the_same_documents(store, tmp_path, bucket, receiver, seed):
    random, folder, reader = Random(seed), tmp_path / "out", Reader()
    policy = parse_policy(policy_text(bucket.entry, receiver.entry), label="kb.yaml")
    documents = DocumentStore(store, "kb", folder)

    def senders(worker_id):
        made = [Sender(store, policy, entry, worker_id) for entry in policy.sync.to]
        with store.write() as connection:
            list_destinations(connection, "kb", {each.id: each.name for each in made})
        return made

    def read(limit=None):
        for event in read_feed(store, "kb", reader.cursor, limit):
            reader.apply(asdict(event))

    for step in range(1, 70):
        action = random.choice(["edit"] * 4 + ["undo", "delete", "merge", "read", "send"])
        change(store, documents, action, random)
        if action == "read":
            read(random.randint(1, 5))
        if action == "send":
            for server, sender in zip((bucket, receiver), senders(step), strict=True):
                send_unreliably(server, sender, random)
    bucket.failures = receiver.failures = iter(())
    for sender in senders(1000):
        while sender.send_some():
            pass
    read()

    paths = (path for path in folder.rglob("*") if path.is_file())
    files = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
    chunks = {each.id: each.hash for event in read_feed(store, "kb") for each in event.chunks}
    assert files
    assert chunks
    assert files == bucket.files() == dict(reader.files.values())
    assert files == dict(receiver.reader.files.values())
    assert chunks == reader.chunks == receiver.reader.chunks
    assert [each.pending for each in list_lags(store, "kb")] == [0, 0]


def test_serve_shows_an_outage_and_delivers_after_it(store, tmp_path, receiver):
    with store.write() as connection:
        edit(DocumentStore(store, "kb", tmp_path), connection, "https://kb.test/", Random(0))
    receiver.failures = repeat("before")
    delivery = FolderDelivery(store, 1)
    delivery.follow([parse_policy(policy_text(receiver.entry), label="kb.yaml")])
    try:
        wait_until(lambda: "503" in str(list_lags(store, "kb")[0].error))
        assert list_lags(store, "kb")[0].pending == 1
        receiver.failures = iter(())
        wait_until(lambda: not list_lags(store, "kb")[0].pending)
    finally:
        delivery.stop()
    assert list(receiver.reader.files) == ["https://kb.test/"]


def test_a_run_delivers_and_carries_the_merging_of_duplicates(serve, project, bucket, receiver):
    same = article("The same words. " * 30)
    site = serve({"/": article("Home", "/a", "/b"), "/a": same, "/b": same})
    sync = {"dir": "out", "duplicates": "merge", "to": [bucket.entry, receiver.entry]}
    project.policy(site, sync=sync)
    project.crawl()

    assert len(receiver.reader.files) == 2
    assert bucket.files() == dict(receiver.reader.files.values())


@pytest.mark.parametrize(
    ("kind", "params", "message"),
    [
        ("s3", {"url": "s3://bucket/kb"}, "cannot use the server's cloud credentials"),
        ("s3", {"url": "bucket/kb"}, "s3://bucket/prefix"),
        ("webhook", {"url": "http://127.0.0.1/", "secret": SECRET[6:]}, "whsec_ and base64"),
    ],
)
def test_a_faulty_destination_is_refused(kind, params, message):
    text = with_mark(policy_text({"kind": kind, "params": params}))
    with pytest.raises(PolicyError, match=message) as caught:
        parse_policy(text, label="kb.yaml")
    assert SECRET[6:] not in str(caught.value)


def test_a_cursor_of_another_store_is_refused(store):
    with pytest.raises(UsageError, match="not a cursor of this feed"):
        list(read_feed(store, "kb", 5))


def test_given_keys_are_not_mixed_with_those_of_the_environment(
    store, tmp_path, bucket, monkeypatch
):
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"):
        monkeypatch.setenv(f"AWS_{name}", "ambient")
    requests, app = [], bucket.app
    bucket.app = lambda environ, start: requests.append(dict(environ)) or app(environ, start)
    with store.write() as connection:
        edit(DocumentStore(store, "kb", tmp_path), connection, "https://kb.test/", Random(0))
    [entry] = parse_policy(with_mark(policy_text(bucket.entry)), label="kb.yaml").sync.to
    entry.build().send(*read_feed(store, "kb"))

    [request] = requests
    assert "test-key-id" in request["HTTP_AUTHORIZATION"]
    assert "HTTP_X_AMZ_SECURITY_TOKEN" not in request
