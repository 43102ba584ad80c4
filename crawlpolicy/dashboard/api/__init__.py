"""The JSON API: the command line's operations, on what `serve` was given."""

from fastapi import APIRouter, Security
from fastapi.security import HTTPBearer

from crawlpolicy.dashboard.api import blocklist_and_labels, documents, policies, runs, warm
from crawlpolicy.dashboard.api.shapes import ErrorBody

__all__ = ["ErrorBody", "router"]

router = APIRouter(
    prefix="/api",
    # This only tells OpenAPI about the token. The Guard checks it.
    dependencies=[Security(HTTPBearer(auto_error=False))],
    responses={"4XX": {"model": ErrorBody}},
    generate_unique_id_function=lambda route: route.name,
)
for module in (policies, runs, warm, blocklist_and_labels, documents):
    router.include_router(module.router)
