"""The dashboard's pages, one module each."""

from fastapi import APIRouter

from crawlpolicy.dashboard.pages import (
    blocklist,
    crawl_map,
    document,
    documents,
    editor,
    history,
    hosts,
    labels,
    new_policy,
    overview,
    run,
    warm,
)
from crawlpolicy.dashboard.pages.rendering import error_page

__all__ = ["error_page", "router"]

router = APIRouter(include_in_schema=False)
for _page in (
    overview,
    history,
    run,
    crawl_map,
    blocklist,
    hosts,
    documents,
    document,
    warm,
    labels,
    new_policy,
    editor,
):
    router.include_router(_page.router)
