"""What a run makes of suspect answers, of answers that are no page, and of copies."""

from itertools import count, permutations

import pytest

from crawlpolicy.content.documents.convert import make_document
from crawlpolicy.policy.sections.sync import Sync
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.site.documents import Documents, load_changes
from crawlpolicy.sync.documents import DocumentStore
from crawlpolicy.sync.holds import Holds
from crawlpolicy.sync.merging import merge_duplicates
from crawlpolicy.sync.non_pages import screened
from crawlpolicy.sync.updates import DocumentUpdate

ORIGIN = "https://shop.test"
TOPICS = ["apples", "boats", "clocks", "drums", "eagles", "ferns", "gloves", "horses"]
LONG = " ".join(f"{one} and {other}" for one, other in permutations(TOPICS, 2))


def html(text, title="Shop", head=""):
    return f"<meta charset=utf-8><title>{title}</title>{head}<body><main>{text}</main>"


def about(topic, more=""):
    return html(f"<p>All about {topic}: why {topic} matter, and where {topic} are sold.</p>{more}")


def answer(path, page, refresh=None):
    url, body = ORIGIN + path, page.encode()
    document = make_document(url, body, "text/html", select=(), drop=(), redact=str)
    return screened(DocumentUpdate(url, key_of(url), document), body, refresh)


SITE = {f"/{topic}": about(topic) for topic in TOPICS}


@pytest.fixture
def run(store, tmp_path):
    """`run(pages)` returns the notice, the changes, and the text of each file."""
    ids = count(1)

    def run(pages, gone=(), settings="", name="shop", **sync):
        folder, run_id, sync = tmp_path / name, next(ids), Sync(**sync)
        documents = DocumentStore(store, name, folder)
        with store.write() as db:
            documents.apply_updates(db, run_id, settings, [answer(*p) for p in pages.items()])
        documents.write_files()
        with store.write() as db:
            notice = Holds(db, documents, name).settle(sync, run_id, is_answering=True)
            rows = Documents(db, name).load(key_of(ORIGIN + path) for path in gone)
            documents.remove(db, run_id, list(rows.values()))
            merge_duplicates(db, documents, name, run_id, merges=sync.duplicates == "merge")
            changes = {c.url.removeprefix(ORIGIN): c.change for c in load_changes(db, run_id)}
        documents.write_files()
        return notice, changes, {file.stem: file.read_text() for file in folder.rglob("*.md")}

    return run


@pytest.mark.parametrize(
    "text",
    [
        "Back soon",
        "系统维护中。请稍后再试。编号 {number}",
        "Checking your browser before you see {path}. Ray ID: 8f{number}ac",
        "<h1>Shop</h1><p>Wartungsarbeiten bis 12:0{number} Uhr</p>",
        "",
    ],
)
def test_a_bad_day_changes_nothing(run, text):
    *_, files = run(SITE)
    bad = {path: html(text.format(number=n, path=path), "Wait") for n, path in enumerate(SITE)}

    notice, *after = run(bad, settings="another converter", hold=0)
    assert "crawlpolicy accept shop" in notice
    assert after == [{}, files]
    assert run(SITE) == (None, {}, files)


@pytest.mark.parametrize(
    "edited",
    [
        {f"/{topic}": about(topic, f"<p>{LONG}</p>") for topic in TOPICS},
        {f"/{topic}": html(f"Buy {topic} or rent {topic}") for topic in TOPICS},
        dict.fromkeys(["/apples", "/boats"], html("Sold out")),
    ],
)
def test_true_edits_go_through(run, edited):
    run(SITE)
    assert run(SITE | edited)[:2] == (None, dict.fromkeys(edited, "changed"))


def test_another_converter_may_leave_little_of_each_page(run):
    run({f"/{topic}": about(topic, "<p>Ask us for a quote</p>") for topic in TOPICS})
    trimmed = dict.fromkeys(SITE, html("Ask us for a quote"))
    assert run(trimmed, settings="another")[:2] == (None, dict.fromkeys(SITE, "changed"))


@pytest.mark.parametrize("hold", [False, "1us"])
def test_a_change_that_lasts_is_taken(run, hold):
    expired = dict.fromkeys(["/apples", "/boats", "/clocks"], html("This listing has expired"))
    run(SITE)
    assert "This listing has expired" in run(SITE | expired)[0]
    assert run(SITE | expired, hold=hold)[:2] == (None, dict.fromkeys(expired, "changed"))


@pytest.mark.parametrize("text", ["<h1>Back soon</h1>", "<p>ただいま点検中です。{path}</p>"])
def test_a_page_first_seen_on_a_bad_day_gets_no_document(run, text):
    run(SITE)
    bad = {path: html(text.format(path=path), "Back soon") for path in [*SITE, "/kites"]}
    _, changes, files = run(bad | {"/lamps": about("lamps")})
    assert changes == {"/lamps": "added"}
    assert "kites" not in files
    assert run(SITE | {"/kites": about("kites")})[:2] == (None, {"/kites": "added"})


def test_the_last_pages_of_a_bad_day_stay_held(run):
    run(SITE)
    run(dict.fromkeys(SITE, html("Back soon")))
    notice, changes, _ = run(SITE | {"/apples": html("Back soon")})
    assert "/apples" in notice
    assert changes == {}


@pytest.mark.parametrize(
    ("page", "refresh", "why"),
    [
        (html("Nothing here", "404 Not Found"), None, "not found"),
        (html("Leider nichts", "Seite nicht gefunden | Laden"), None, "not found"),
        (html("Redirecting"), f"{ORIGIN}/new", "forwards"),
        ("<title>App</title><div id=root></div><script src=a.js></script>", None, "fetch.render"),
        ("<div id=app>Loading…</div><script>go()</script>", None, "fetch.render"),
        (html("Check the address", "How to mend a 404 Not Found"), None, None),
        (html(LONG, "404 Not Found - HTTP"), None, None),
        (html(LONG), f"{ORIGIN}/new", None),
    ],
)
def test_a_200_that_is_no_page(page, refresh, why):
    reason = answer("/a", page, refresh).gone_for
    assert why in reason if why else reason is None


def test_copies_merge_in_any_order_and_an_alias_takes_over(run):
    pages = {path: about("us", f'<p>See <a href="{path}">here</a>.</p>') for path in ("/", "/?a=1")}
    pages["/index.html"] = about("us", '<p>See <a href="#top">here</a>.</p>')
    first, *others = (
        run({path: pages[path] for path in order}, name=f"shop{n}", duplicates="merge")
        for n, order in enumerate(permutations(pages))
    )
    assert others == [first] * 5
    assert first[1] == {"/": "added"}
    [text] = first[2].values()
    assert f'aliases: ["{ORIGIN}/?a=1", "{ORIGIN}/index.html"]\n---\n' in text
    assert run(pages, name="shop0", duplicates="merge") == (None, {}, first[2])

    _, changes, files = run({}, gone=["/"], name="shop0", duplicates="merge")
    assert (changes, len(files)) == ({"/": "removed", "/?a=1": "added"}, 1)
    _, changes, files = run({}, name="shop0")
    assert (changes, len(files)) == ({"/index.html": "added"}, 2)
    assert "aliases" not in "".join(files.values())


def test_a_canonical_url_merges_only_what_is_the_same(run):
    head = f'<link rel=canonical href="{ORIGIN}/the-item">'
    texts = {"/the-item": "", "/a": "Printed", "/b": "Shared", "/priced": "Costs 5"}
    pages = {path: html(f"<p>{LONG} {text}</p>", head=head) for path, text in texts.items()}
    pages["/other"] = html("Something else", head=head)
    assert run(pages, duplicates="merge")[2].keys() == {"the-item", "priced", "other"}


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_all_copies_are_merged_but_only_so_many_are_listed(run, monkeypatch, caplog):
    monkeypatch.setattr("crawlpolicy.sync.merging.MOST_LISTED", 2)

    _, _, files = run({f"/{name}": about("apples") for name in "abcde"}, duplicates="merge")

    assert list(files) == ["a"]
    assert f'aliases: ["{ORIGIN}/b", "{ORIGIN}/c"]\n' in files["a"]
    assert "has 4 duplicates" in caplog.text
