"""The web application: its routes, its access control and its error responses."""

from dataclasses import asdict
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from crawlpolicy import __version__
from crawlpolicy.dashboard import api, metrics, pages
from crawlpolicy.dashboard.security import HEALTH_PATH, Guard, is_for_programs
from crawlpolicy.errors import Conflict, NotFound, StoreError, UsageError
from crawlpolicy.operations.policies import FileChanged, PolicyService
from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.policy.limits import MAX_POLICY_BYTES

# A form spells a byte in up to three.
MAX_BODY_BYTES = 4 * MAX_POLICY_BYTES

_STATUSES: dict[type[Exception], int] = {
    NotFound: 404,
    UsageError: 400,
    FileChanged: 412,
    Conflict: 409,
    PolicyError: 422,
    StoreError: 503,
}


def create_app(service: PolicyService, token: str, port: int) -> FastAPI:
    app = FastAPI(
        title="crawlpolicy",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.state.service = service
    app.add_api_route(HEALTH_PATH, _health, methods=["GET", "HEAD"], include_in_schema=False)
    app.include_router(api.router)
    app.include_router(metrics.router, include_in_schema=False)
    app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")), "static")
    for kind in (*_STATUSES, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _error_response)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(Guard, token=token, port=port, refuse=_refuse)
    return app


async def _health() -> dict[str, str]:
    return {"status": "ok"}


def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = _refuse(request, error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError):
        # Not FastAPI's own response, which repeats the input: that may hold a credential.
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        return _refuse(request, 400, "; ".join(faults))
    if isinstance(error, PolicyError) and is_for_programs(request):
        return JSONResponse(asdict(api.ErrorBody(str(error), error.problems)), 422)
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return _refuse(request, status, str(error))


def _refuse(request: Request, status: int, message: str) -> Response:
    if is_for_programs(request):
        return JSONResponse(asdict(api.ErrorBody(message)), status)
    return pages.error_page(request, status, message)
