"""The search index, on both databases."""

import pytest

from crawlpolicy.errors import NotFound, UsageError
from crawlpolicy.reports.search import search_chunks
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site import search as index
from crawlpolicy.store.site.documents import DocumentRow, Documents

PAGES = {
    "backup": "# Backups\n\nRestoring a database needs the archive.",
    "wal": "# Settings\n\nRaise max_wal_size, or call os.path.join in a/b.",
    "parts": "# Notes\n\nThe size of the wal has a max.",
    "cafe": "# Menu\n\nOur Café serves crème brûlée.",
    "tokyo": "# 案内\n\n東京都の天気は晴れです。",
    "hindi": "# भाषा\n\nहिन्दी एक भाषा है",
    "russian": "# Справка\n\nРезервное Копирование",
    "hamlet": "# Play\n\nTo be or not to be.",
}


def publish(store, pages, policy="kb"):
    """A page without text is removed."""
    rows, contents = [], {}
    for name, text in pages.items():
        url = f"https://example.com/{name}"
        rows.append(DocumentRow(key_of(url), url, f"{name}.md", "", "", 0, 0, is_removed=not text))
        if text:
            contents[key_of(url)] = text.encode()
    with store.write() as connection:
        documents = Documents(connection, policy)
        documents.save(rows)
        documents.save_contents(contents)
        documents.publish(rows, contents)


def found(store, query, policy="kb", limit=10):
    return [r.document.rpartition("/")[2] for r in search_chunks(store, policy, query, limit)]


def test_plain_words_find_their_page_and_are_never_syntax(store):
    publish(store, PAGES)
    best = {
        "How do I restore my databases?": "backup",
        "max_wal_size": "wal",
        "join": "wal",
        "CAFE creme": "cafe",
        "brûlée": "cafe",
        "東京の天気": "tokyo",
        "हिन्दी": "hindi",
        "копирование": "russian",
        "to be or not to be": "hamlet",
        'NOT "archive': "backup",
        "title:archive* -(^ & !|) ' \\ %s :x \0 \udcff": "backup",
    }
    assert {query: "".join(found(store, query, limit=1)) for query in best} == best
    assert [found(store, query) for query in ("", '"', "*", "unheard")] == [[]] * 4


def test_the_index_follows_the_documents_of_its_own_policy(store):
    publish(store, {"a": "apples", "b": "pears"})
    publish(store, {"a": "apples", "c": "pears"}, "other")
    publish(store, {"a": "plums", "b": None})

    assert [found(store, word) for word in ("apples", "pears", "plums")] == [[], [], ["a"]]
    assert sorted(found(store, "apples pears plums", "other")) == ["a", "c"]


def test_past_the_ranking_limit_the_rare_word_and_the_rare_pair_are_found(store, monkeypatch):
    monkeypatch.setattr(index, "MOST_RANKED", 5)
    common = {f"{word}{n}": word for word in ("red", "green") for n in range(8)}
    publish(store, common | {"both": "red green", "rare": "red quince"})

    assert found(store, "red quince")[0] == "rare"
    assert found(store, "red green", limit=1) == ["both"]
    assert len(found(store, "red quince", limit=4)) == 4


def test_a_search_that_cannot_be_answered_says_why(store):
    with pytest.raises(NotFound, match="no documents"):
        found(store, "apples")
    with pytest.raises(UsageError, match="limit"):
        found(store, "apples", limit=0)
    with pytest.raises(UsageError, match="from 1 to 1,000"):
        found(store, "apples", limit=1001)
    with pytest.raises(UsageError, match="2,000"):
        found(store, "apples " * 300)
