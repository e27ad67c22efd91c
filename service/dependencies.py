"""How a route gets the logic of its request's tenant."""

from typing import Annotated

from fastapi import Depends, Request

from service.services import Services, Shared


async def services_of(request: Request) -> Services:
    shared: Shared = request.app.state.shared
    return shared.services_of(request.scope["state"]["tenant"])


Use = Annotated[Services, Depends(services_of)]
