"""How a route gets the `PolicyService` that `serve` built."""

from typing import Annotated

from fastapi import Depends, Request

from crawlpolicy.operations.policies import PolicyService


async def _service_of(request: Request) -> PolicyService:
    service: PolicyService = request.app.state.service
    return service


ServiceDep = Annotated[PolicyService, Depends(_service_of)]
