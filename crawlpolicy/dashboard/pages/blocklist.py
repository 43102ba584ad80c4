"""A policy's blocklist: add, remove, empty."""

from fastapi import APIRouter, Request, Response

from crawlpolicy.dashboard.desk import DeskDep
from crawlpolicy.dashboard.pages.choice import ChoiceDep, PageNumber, rows_for, slice_of
from crawlpolicy.dashboard.pages.rendering import FormDep, done, render
from crawlpolicy.dashboard.pages.wording import counted, href
from crawlpolicy.runs.blocklist import block, list_blocked, unblock

router = APIRouter()


@router.get("/blocklist")
def blocklist(request: Request, desk: DeskDep, choice: ChoiceDep, page: PageNumber = 1) -> Response:
    entries = slice_of(
        list_blocked(desk.store, choice.name, rows_for(page)) if choice.name else [], page
    )
    return render(request, "blocklist.html", choice=choice, policy=choice.name, entries=entries)


@router.post("/blocklist/add")
def add(desk: DeskDep, policy: str, form: FormDep) -> Response:
    desk.require_known(policy)
    block(desk.store, policy, [form["url"]])
    return done("The URL is on the blocklist, for every variant.", form["back"])


@router.post("/blocklist/remove")
def remove(desk: DeskDep, policy: str, form: FormDep) -> Response:
    removed = unblock(desk.store, policy, [form["url"]])
    return done(f"Took {counted(removed, 'URL')} off the blocklist.", form["back"])


@router.post("/blocklist/empty")
def empty(desk: DeskDep, policy: str) -> Response:
    removed = unblock(desk.store, policy, None)
    notice = f"Took {counted(removed, 'URL')} off the blocklist."
    return done(notice, href("/blocklist", policy=policy))
