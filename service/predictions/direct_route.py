"""The short way to the routes that predict.

FastAPI's router and dependency solver cost more than a small prediction does. These routes are
declared and documented like any other, but `Shortcut` calls them directly.
"""

from collections.abc import Callable, Coroutine, Sequence
from functools import cached_property
from typing import Any, get_type_hints

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from service.dependencies import services_of
from service.web.routing import JSON, parse_json, read_body, require_media_type


class DirectRoute(APIRoute):
    """For a POST to an async endpoint of `(model_id, body, use)`, and perhaps `request`.

    It runs no dependency, so whatever every request must pass has to be middleware.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.answer

    async def answer(self, request: Request) -> Response:
        try:
            body = await self.read(request, self._hints["body"])
        except ValidationError as error:
            faults = error.errors(include_url=False, include_input=False)
            located = [{**fault, "loc": ("body", *fault["loc"])} for fault in faults]
            raise RequestValidationError(located) from None
        arguments = [request.path_params["model_id"], body, await services_of(request)]
        if "request" in self._hints:
            arguments.append(request)
        response: Response = await self.endpoint(*arguments)
        return response

    async def read(self, request: Request, schema: type[BaseModel]) -> BaseModel:
        require_media_type(request, JSON)
        return schema.model_validate(await parse_json(await read_body(request)))

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.endpoint)


class Shortcut:
    """The innermost middleware. Errors pass to the outer one that answers them."""

    def __init__(self, app: ASGIApp, routers: Sequence[APIRouter]) -> None:
        self._app = app
        self._routes = [
            route for router in routers for route in router.routes if isinstance(route, DirectRoute)
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST":
            for route in self._routes:
                if match := route.path_regex.match(scope["path"]):
                    scope.update(route=route, path_params=match.groupdict())
                    response = await route.answer(Request(scope, receive))
                    return await response(scope, receive, send)
        await self._app(scope, receive, send)
