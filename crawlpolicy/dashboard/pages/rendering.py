"""Filling in a template, reading a form, and saying what an action did."""

import re
from http import HTTPStatus
from importlib.resources import files
from typing import Annotated
from urllib.parse import parse_qsl, quote, unquote

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FunctionLoader, StrictUndefined

from crawlpolicy.causes import advice_for
from crawlpolicy.dashboard.pages import bars, wording
from crawlpolicy.errors import UsageError
from crawlpolicy.reports.coverage import percent
from crawlpolicy.store.states import UNFINISHED
from crawlpolicy.text import quoted, shortened, span

_NOTICE = "crawlpolicy_notice"
_WARNING = "!"
"""How the cookie of a notice starts if it is a warning. Quoted text never does."""
_LONGEST_NOTICE = 300
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,9}")
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


def _source(name: str) -> str:
    return files("crawlpolicy.dashboard").joinpath("templates", name).read_text("utf-8")


_templates = Environment(
    loader=FunctionLoader(_source),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(href=wording.href, UNFINISHED=UNFINISHED)
_templates.tests.update(
    web_url=wording.is_web_url, past=wording.is_past, problem_reason=bars.has_problem_reason
)
_templates.filters.update(
    advice=advice_for,
    clock=wording.clock,
    counted=wording.counted,
    moment=wording.moment_of,
    number=wording.number,
    relative=wording.relative,
    size=wording.size,
    percent=percent,
    span=span,
    segments=bars.segments_of,
    mark=bars.mark_of,
)


def render(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    # A poll from another tab must not use up the notice.
    cookie = "" if "x-poll" in request.headers else request.cookies.get(_NOTICE, "")
    notice = unquote(cookie.removeprefix(_WARNING))
    here = request.url.path + (f"?{request.url.query}" if request.url.query else "")
    common = {
        "notice": notice,
        "is_warning": cookie.startswith(_WARNING),
        "here": here,
        "policy": None,
    }
    response = HTMLResponse(_templates.get_template(template).render(common | values), status)
    if notice:
        response.delete_cookie(_NOTICE)
    return response


def error_page(request: Request, status: int, message: str) -> HTMLResponse:
    title = HTTPStatus(status).phrase.capitalize()
    return render(request, "error.html", status, code=status, title=title, message=message)


def done(notice: str, then: str, *, is_warning: bool = False) -> RedirectResponse:
    """End an action: go to a page of ours, which shows the notice once."""
    response = RedirectResponse(then if _OWN_PATH.fullmatch(then) else "/", HTTPStatus.SEE_OTHER)
    text = _WARNING * is_warning + quote(shortened(notice, _LONGEST_NOTICE), safe="")
    response.set_cookie(_NOTICE, text, max_age=30, httponly=True, samesite="strict")
    return response


class Fields(dict[str, str]):
    """A posted form. A browser leaves out a box that is not ticked."""

    def __missing__(self, name: str) -> str:
        return ""


def whole_number(text: str, what: str, least: int | None = None) -> int | None:
    """Read a field that may be left empty."""
    if not text.strip():
        return None
    if not _WHOLE_NUMBER.fullmatch(text.strip()):
        raise UsageError(f"{what} is a whole number of up to nine digits, not {quoted(text)}")
    if least is not None and int(text) < least:
        raise UsageError(f"{what} is a whole number from {least} up, not {quoted(text)}")
    return int(text)


async def _fields(request: Request) -> Fields:
    pairs = parse_qsl((await request.body()).decode(errors="replace"))
    return Fields((name, value.replace("\r\n", "\n")) for name, value in pairs)


FormDep = Annotated[Fields, Depends(_fields)]
