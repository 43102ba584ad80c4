"""A store that an earlier release wrote opens whole, and its work goes on."""

import pytest

from crawlpolicy.store.database import existing_store
from crawlpolicy.store.site.feed import synced_policies
from tests.support.released_store import ORIGIN, RECORDINGS, SHOP_PATHS, restore, set_up

pytestmark = pytest.mark.parametrize("backend", ["sqlite", "postgresql"])


@pytest.fixture
def site(serve, project):
    site = serve()
    set_up(project, site)
    return site


@pytest.fixture(params=["0001"])
def printed(request, project, site):
    """Fills the project's store, and gives what the release's commands printed for it."""
    return restore(RECORDINGS / f"{request.param}.jsonl", project)


def without_new_fields(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_fields(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_fields, now, then))
    return now


def test_every_listing_says_what_the_release_said(project, printed):
    assert any(rows for _, rows in printed)
    for command, then in printed:
        assert without_new_fields(project.listing(*command), then) == then, command


@pytest.mark.usefixtures("printed")
def test_its_documents_have_chunks_without_a_crawl(project):
    urls = {each["url"] for each in project.listing("documents", "list", "manual")}

    assert {each["document"] for each in project.listing("chunks", "manual")} == urls != set()
    chunk = project.listing("chunks", "manual")[0]
    assert chunk["id"] in {
        each["id"] for each in project.listing("search", "manual", chunk["text"])
    }


@pytest.mark.usefixtures("printed")
def test_the_paused_run_resumes_and_repeats_nothing(project, site):
    output = project.crawl().output

    hits = [hit for hit in site.hits if not hit.target.endswith("/robots.txt")]
    assert [(hit.headers["Cookie"], hit.target.removeprefix(ORIGIN)) for hit in hits] == [
        *(("currency=EUR", path) for path in SHOP_PATHS[2:]),
        *(("currency=GBP", path) for path in SHOP_PATHS),
    ]
    assert "the policy has changed" not in output
    assert [(run["id"], run["status"]) for run in project.runs("shop")] == [(3, "completed")]
    assert len(project.map("--status", "fetched")) == 3 * len(SHOP_PATHS)


@pytest.mark.usefixtures("printed")
def test_the_next_sync_converts_anew_under_the_same_names_and_then_finds_no_change(project, site):
    paths = {each["url"]: each["path"] for each in project.listing("documents", "list", "manual")}
    project.crawl(policy="manual.yaml")
    assert {
        each["url"]: each["path"] for each in project.listing("documents", "list", "manual")
    } == paths
    assert not any(hit.target.endswith("/lost") for hit in site.hits), "it is on the blocklist"
    project.crawl(policy="manual.yaml")

    answers = {hit.target.removeprefix(ORIGIN): hit.status for hit in site.hits}
    assert answers["/manual"] == answers["/manual/price"] == 304
    assert project.listing("changes", 4) == project.listing("changes", 5) == []
    files = [path.read_text() for path in (project.folder / "out").rglob("*") if path.is_file()]
    assert len(files) == 3
    for text in "Contents", "Ça coûte 91 €", "No refunds.":
        assert any(text in file for file in files)


@pytest.mark.usefixtures("printed")
def test_its_documents_are_in_the_feed_without_a_crawl(project):
    urls = {each["url"] for each in project.listing("documents", "list", "manual")}

    assert len(urls) >= 3
    with existing_store(project.store_address) as store, store.read() as connection:
        assert synced_policies(connection) == ["manual"]
    assert {each["url"] for each in project.listing("feed", "manual") if each["content"]} == urls
