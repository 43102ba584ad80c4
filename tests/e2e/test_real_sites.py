"""Two real documentation sites behind nginx, with wget as the judge of what can be reached."""

from collections import Counter

import pytest

from benchmarks.workloads import MANUALS
from tests.support import require

WGET_SAW_AN_ERROR_STATUS = 8


@pytest.mark.parametrize("docs", MANUALS, ids=lambda docs: docs.name)
def test_prod_yaml_fetches_the_pages_that_wget_reaches_each_once(nginx, project, docs):
    require("wget")
    require(docs.root / "index.html")
    server = nginx(docs.root)
    wget = ["wget", "--no-config", "-q", "-r", "-l", "inf", "--delete-after", server.origin]
    project.start(*wget).wait(expect=(0, WGET_SAW_AN_ERROR_STATUS))
    reached = set(server.html_pages())
    assert len(reached) > 500
    server.forget()

    site = f"site={server.origin}"
    project.scrapy_crawl("-a", site, "-a", "concurrency=16", policy="policies/prod.yaml")

    assert set(server.html_pages()) == reached
    asked = Counter(access.target for access in server.accesses())
    assert [target for target, count in asked.items() if count > 1] == []
    [run] = project.runs()
    assert run["status"] == "completed"
    assert server.origin in run["policy"]
    fetched = {row["url"] for row in project.map("--status", "fetched", name=run["policy"])}
    assert fetched >= {server.origin + path for path in reached}
