"""Creating a policy from a form."""

import re
from collections.abc import Iterator
from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.dependencies import ServiceDep
from crawlpolicy.dashboard.pages.rendering import Fields, FormDep, done, render, whole_number
from crawlpolicy.errors import Conflict, UsageError
from crawlpolicy.operations.init import Template
from crawlpolicy.operations.new_policy import NewPolicy, StartUrl
from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.policy.fields import parse_duration
from crawlpolicy.runs.lookup import url_named
from crawlpolicy.text import quoted, suggestion

router = APIRouter()

MOST_ROWS = 50
JOBS = {
    Template.CRAWL: "Map a site, and find its broken links.",
    Template.WARM: "Fill a site's cache, and prove that it is warm.",
    Template.SYNC: "Keep a site's text as Markdown files, for an assistant.",
}

# A browser turns the line ends of a pasted list into spaces.
_BETWEEN_URLS = re.compile(r"\n|\s+(?=https?://|www\.)")


@router.get("/policies/new")
def blank(request: Request, job: Template = Template.CRAWL) -> Response:
    form = Fields(job=job, follow_links="on", sitemaps="on", section="on")
    return _page(request, form, _row_count(form))


@router.post("/policies/new")
def create(request: Request, service: ServiceDep, form: FormDep) -> Response:
    rows = _row_count(form)
    if form["do"] == "add":
        form[f"follow_links{_suffix(rows)}"] = "on"
        return _page(request, form, min(rows + 1, MOST_ROWS), is_row_new=True)
    try:
        policy = service.create_policy(_answers(form))
    except PolicyError as error:
        return _page(request, form, rows, *(problem.message for problem in error.problems))
    except (UsageError, Conflict) as error:
        return _page(request, form, rows, str(error))
    starts_itself = policy.schedule.crawl_interval is not None or (
        policy.cache and policy.cache.keep_warm
    )
    start = "It starts by itself." if starts_itself else "Run now starts it."
    return done(f"Created {policy.name}. {start}", "/")


def _page(
    request: Request, form: Fields, rows: int, *errors: str, is_row_new: bool = False
) -> Response:
    return render(
        request,
        "new_policy.html",
        HTTPStatus.UNPROCESSABLE_ENTITY if errors else HTTPStatus.OK,
        form=form,
        errors=errors,
        jobs=JOBS,
        rows=[_suffix(row) for row in range(rows)],
        is_row_new=is_row_new,
        may_add=rows < MOST_ROWS,
    )


def _suffix(row: int) -> str:
    """Return what the names of a row's fields end in."""
    return f"-{row + 1}" if row else ""


def _row_count(form: Fields) -> int:
    return max(min(whole_number(form["rows"], "rows") or 1, MOST_ROWS), 1)


def _answers(form: Fields) -> NewPolicy:
    job = form["job"] or Template.CRAWL
    if job not in JOBS:
        raise UsageError(f"there is no job {quoted(job)}; {suggestion(job, JOBS)}")
    return NewPolicy(
        name=form["name"].strip(),
        job=Template(job),
        starts=tuple(_starts(form)),
        reads_sitemaps=bool(form["sitemaps"]),
        exclusions=tuple(filter(str.strip, form["exclusions"].splitlines())),
        concurrency=whole_number(form["concurrency"], "Requests at once", least=1),
        delay=_duration(form["delay"], "Delay"),
        crawl_interval=_interval(form["crawl_interval"]),
        window=form["window"].strip(),
        timezone=form["timezone"].strip(),
        keeps_warm=bool(form["keep_warm"]),
        warms_mobile=bool(form["mobile"]),
        sync_dir=form["dir"].strip(),
        stays_in_section=bool(form["section"]),
    )


def _starts(form: Fields) -> Iterator[StartUrl]:
    seen = set()
    for suffix in map(_suffix, range(_row_count(form))):
        limit = whole_number(form[f"max_pages{suffix}"], "Page limit", least=1)
        for url in map(url_named, filter(str.strip, _BETWEEN_URLS.split(form[f"urls{suffix}"]))):
            if url in seen:
                raise UsageError(f"{quoted(url)} is listed twice; remove one of the two")
            seen.add(url)
            yield StartUrl(url, bool(form[f"follow_links{suffix}"]), limit)


def _duration(text: str, label: str) -> str:
    """Return the text as it is typed, or nothing for no time."""
    try:
        return text.strip() if text.strip() and parse_duration(text) else ""
    except ValueError as error:
        raise UsageError(f"{label}: {error}") from None


def _interval(text: str) -> str:
    # In a policy a bare number is seconds, and "24" would crawl the site without end.
    if re.fullmatch(r"\s*[\d.]+\s*", text):
        raise UsageError(f"Run every: {quoted(text)} needs a unit, as in 30m, 24h or 7d")
    return _duration(text, "Run every")
