"""The destination gets committed documents only, and gets all of them."""

from contextlib import suppress

import pytest

from crawlpolicy.content.documents.convert import Document
from crawlpolicy.errors import StoreError
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.documents import Documents
from crawlpolicy.sync.documents import DocumentStore
from crawlpolicy.sync.folder import Folder
from crawlpolicy.sync.updates import DocumentUpdate

URL = "https://shop.test/terms.txt"


class Crash(Exception):
    pass


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def start(store, folder):
    """`start()` gives the DocumentStore of a new process."""

    def start():
        documents = DocumentStore(store, "shop", folder)
        documents.find_stale_files()
        return documents

    return start


def update(documents, connection, text):
    document = Document("Terms", hash=text, content=text.encode(), suffix=".txt", is_text=True)
    documents.apply_updates(
        connection, 1, "", [DocumentUpdate(URL, key_of(URL), document)], may_hold=False
    )


def commit(store, documents, text):
    with store.write() as connection:
        update(documents, connection, text)


def files(folder):
    return [path.read_text() for path in folder.rglob("*") if path.is_file()]


def test_a_document_that_is_rolled_back_is_never_written(store, start, folder):
    documents = start()
    with suppress(Crash), store.write() as connection:
        update(documents, connection, "one")
        raise Crash
    documents.write_files()

    assert files(folder) == []


def test_a_crash_between_the_commit_and_the_write_loses_no_change(store, start, folder):
    commit(store, start(), "one")
    assert files(folder) == []
    start().write_files()
    assert files(folder) == ["one"]

    commit(store, start(), "two")
    assert files(folder) == ["one"]
    start().write_files()
    assert files(folder) == ["two"]

    with store.write() as connection:
        start().remove(connection, 1, list(Documents(connection, "shop").all()))
    assert files(folder) == ["two"]
    start().write_files()
    assert files(folder) == []


def test_a_write_that_fails_is_named_and_made_by_the_next_process(store, start, folder):
    folder.write_text("a file, where the folder should be")
    commit(store, start(), "one")
    with pytest.raises(StoreError, match=r"cannot write .*terms"):
        start().write_files()

    folder.unlink()
    start().write_files()
    assert files(folder) == ["one"]


def test_a_slow_write_blocks_no_worker_and_leaves_no_old_file(store, start, folder, monkeypatch):
    first, second, put = start(), start(), Folder.put
    commit(store, first, "one")
    first.write_files()

    def overtaken(*arguments):
        monkeypatch.setattr(Folder, "put", put)
        commit(store, second, "three")
        second.write_files()
        return put(*arguments)

    commit(store, first, "two")
    monkeypatch.setattr(Folder, "put", overtaken)
    first.write_files()

    assert files(folder) == ["three"]


def test_a_new_description_reaches_the_file_and_a_new_date_alone_does_not(store, start, folder):
    documents = start()
    for description, modified, expected in [("a", "1", "a1"), ("b", "2", "b2"), ("b", "3", "b2")]:
        content = f"{description}{modified}".encode()
        document = Document("Terms", "same", content, ".txt", True, None, description, modified)
        with store.write() as connection:
            documents.apply_updates(connection, 1, "", [DocumentUpdate(URL, key_of(URL), document)])
        documents.write_files()
        assert files(folder) == [expected]
