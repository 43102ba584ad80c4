"""The crawl map: search, filters, broken links, CSV, Refresh and Clean."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import groupby, islice
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from crawlpolicy.content.headers.cache import CacheStatus
from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.choice import PageNumber, PolicyChoiceDep, table_page
from crawlpolicy.dashboard.pages.rendering import done, render
from crawlpolicy.dashboard.pages.wording import href
from crawlpolicy.errors import NotFound
from crawlpolicy.operations.maps import clean_map
from crawlpolicy.operations.policies import PolicyService
from crawlpolicy.reports.blocklist import blocked_urls
from crawlpolicy.reports.broken_links import BrokenLink, list_broken_links
from crawlpolicy.reports.csv import csv_rows
from crawlpolicy.reports.map import (
    count_warmed_misses,
    list_map,
    map_filter,
    page_of_map,
    refresh_failure,
)
from crawlpolicy.reports.records import MapReport, RunReport
from crawlpolicy.reports.runs import report_run
from crawlpolicy.reports.variants import variant_names
from crawlpolicy.store.database import Store
from crawlpolicy.store.keys import key_of
from crawlpolicy.store.map.paging import FEW
from crawlpolicy.store.map.queries import MapFilter
from crawlpolicy.store.states import Status

LINKS_SHOWN = 3
CSV_ROWS_AT_ONCE = 1000

router = APIRouter()


@dataclass(frozen=True)
class FilterForm:
    """The map's filter form, as query parameters."""

    search: str = ""
    status: str = ""
    cache: str = ""
    variant: str = ""
    cause: str = ""

    def as_filter(self, store: Store, run_id: int) -> MapFilter:
        return map_filter(store, run_id, **asdict(self) | {"search": self.search.strip()})


def _selected_run(
    service: ServiceDep, choice: PolicyChoiceDep, run: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> RunReport | None:
    if run:
        return report_run(service.store, run)
    return choice.card.latest if choice.card else None


FilterFormDep = Annotated[FilterForm, Depends()]
RunDep = Annotated[RunReport | None, Depends(_selected_run)]


@router.get("/map")
def crawl_map(
    request: Request,
    service: ServiceDep,
    choice: PolicyChoiceDep,
    run: RunDep,
    criteria: FilterFormDep,
    after: str = "",
    before: str = "",
) -> Response:
    if run is None:
        return render(request, "map.html", choice=choice, policy=choice.name, run=None)
    only = criteria.as_filter(service.store, run.id)
    page = page_of_map(service.store, run.id, only, after or None, before=before or None)
    variants = variant_names(service.store, run.id)
    return render(
        request,
        "map.html",
        choice=choice,
        policy=run.policy,
        run=run,
        pinned=run.id if request.query_params.get("run") else None,
        page=page,
        most_counted=FEW,
        warmed=count_warmed_misses(service.store, run.id, only),
        refresh_failure=refresh_failure(service.store, run.id),
        criteria=asdict(criteria),
        variants=variants,
        chosen=[each for each in variants if key_of(each) in (only.variant_ids or ())] or variants,
        listed=blocked_urls(service.store, run.policy, (row.url for row in page.rows)),
        statuses=list(Status),
        caches=list(CacheStatus),
    )


@router.get("/map.csv")
def as_csv(service: ServiceDep, run: RunDep, criteria: FilterFormDep) -> Response:
    if run is None:
        raise NotFound("there is no map yet; run the policy first")
    entries = list_map(service.store, run.id, criteria.as_filter(service.store, run.id))
    return _download(csv_rows(entries, MapReport), f"map-of-run-{run.id}.csv")


@router.get("/map/broken-links")
def broken_links(
    request: Request,
    service: ServiceDep,
    choice: PolicyChoiceDep,
    run: RunDep,
    url: str = "",
    page: PageNumber = 1,
) -> Response:
    found = _broken_links(service, run, url) if run else ()
    links = table_page(((link, 0) for link in found) if url else _first_of_each(found), page)
    policy = run.policy if run else choice.name
    return render(
        request, "broken_links.html", choice=choice, policy=policy, run=run, url=url, links=links
    )


@router.get("/map/broken-links.csv")
def broken_links_as_csv(service: ServiceDep, run: RunDep, url: str = "") -> Response:
    if run is None:
        raise NotFound("there is no map yet; run the policy first")
    rows = csv_rows(_broken_links(service, run, url), BrokenLink)
    return _download(rows, f"broken-links-of-run-{run.id}.csv")


@router.post("/map/refresh")
def refresh(service: ServiceDep, policy: str) -> Response:
    service.refresh_map(policy)
    return done("The seeds are being read again.", href("/map", policy=policy))


@router.post("/map/clean")
def clean(service: ServiceDep, policy: str, run: int | None = None) -> Response:
    clean_map(service.store, policy, run)
    return done("The map is emptied.", href("/map", policy=policy))


def _broken_links(service: PolicyService, run: RunReport, url: str) -> Iterator[BrokenLink]:
    return list_broken_links(service.store, run.id, service.policy_if_loadable(run.policy), url)


def _first_of_each(links: Iterable[BrokenLink]) -> Iterator[tuple[BrokenLink, int]]:
    """Yield a few links to each failed URL, the last with the number of those left out.

    A broken link in a site's footer would otherwise hide all the others.
    """
    for _, group in groupby(links, lambda link: link.url):
        to_one_url = iter(group)
        *others, last = islice(to_one_url, LINKS_SHOWN)
        yield from ((link, 0) for link in others)
        yield last, sum(1 for _ in to_one_url)


def _download(rows: Iterable[list[Any]], name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(_chunks(rows), media_type="text/csv", headers=headers)


def _chunks(rows: Iterable[list[Any]]) -> Iterator[str]:
    rows = iter(rows)
    while some := list(islice(rows, CSV_ROWS_AT_ONCE)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(some)
        yield text.getvalue()
