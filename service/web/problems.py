"""Every failure leaves as `application/problem+json`."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from http import HTTPMethod, HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from learner.errors import LearnerError
from service.errors import (
    NO_ROOM,
    FieldError,
    Problem,
    ServiceError,
    problem_of,
    quoted,
    storage_full,
)
from service.storage.database import OUTAGES
from service.telemetry.logs import cause_of
from service.web.routing import PROBLEM_JSON, problem_answer

logger = logging.getLogger(__name__)

_MAX_FIELD_ERRORS = 10
_MEANINGS = {
    400: "The body can't be parsed.",
    401: "The API key is missing, unknown or revoked.",
    403: "No key has been made yet, and the request is not a local one.",
    404: "No such id.",
    406: "No format that `Accept` names can be served.",
    409: "The resource's state doesn't allow this.",
    413: "Past a limit on size.",
    415: "The wrong Content-Type.",
    422: "The request or its data can't be used.",
    429: "The tenant has too many queued fits. Wait for `Retry-After` seconds.",
    500: "A stored file is damaged, or the server is at fault.",
    503: "Storage, or this server's fit slots, are down.",
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}
BODY_FAULTS = (400, 413, 415)


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's failures, for the OpenAPI document."""
    content = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def install_handlers(app: FastAPI) -> None:
    """Other errors pass through the framework, to the outermost middleware."""
    for kind in (ServiceError, LearnerError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, answer_error)


async def answer_error(request: Request, error: Exception) -> Response:
    problem = _describe(request, error)
    request.scope["state"]["problem_code"] = problem.code
    headers = dict(_HEADERS.get(problem.status, {}))
    if problem.code == "internal_error":
        logger.error("A request failed", exc_info=error)
    elif problem.status >= 500:
        logger.error("%s: %s", problem.code, cause_of(error))
    elif problem.status == 405:
        headers["Allow"] = _allowed_methods(request)
    return problem_answer(request.scope["path"], problem, headers)


def _allowed_methods(request: Request) -> str:
    """The router itself would name only the methods of the first route with this path."""

    def is_allowed(method: str) -> bool:
        scope = {**request.scope, "method": "GET" if method == "HEAD" else method}
        # /v1/models/import would also match /v1/models/{model_id}.
        if literal := request.app.openapi()["paths"].get(scope["path"]):
            return scope["method"].lower() in literal
        return any(route.matches(scope)[0] is Match.FULL for route in request.app.routes)

    return ", ".join(filter(is_allowed, HTTPMethod))


def _describe(request: Request, error: Exception) -> Problem:
    match error:
        case ServiceError() | LearnerError():
            return problem_of(error)
        case RequestValidationError():
            faults = [_field_error(fault) for fault in error.errors()[:_MAX_FIELD_ERRORS]]
            detail = " ".join(fault.detail for fault in faults)
            return replace(Problem.of(422, "invalid_request", detail), errors=faults)
        case HTTPException(status_code=404 | 405):
            call = f"{request.method} {quoted(request.url.path)}"
            detail = f"There is no route {call}. /docs lists the routes."
            return Problem.of(error.status_code, HTTPStatus(error.status_code).name.lower(), detail)
        case HTTPException():
            return Problem.of(error.status_code, "malformed_request", error.detail)
        case ClientDisconnect():
            return Problem.of(400, "malformed_request", "The body ended early.")
        case OSError() if error.errno in NO_ROOM:
            return problem_of(storage_full())
        case OperationalError() if "disk is full" in cause_of(error):
            return problem_of(storage_full())
        case _ if isinstance(error, OUTAGES):
            detail = "The catalog's database is unreachable, busy or full. Try again."
            return Problem.of(503, "storage_unavailable", detail)
    return Problem.of(500, "internal_error", "The server failed. Its log has the cause.")


def _field_error(fault: Mapping[str, Any]) -> FieldError:
    source, *path = (str(step) for step in fault["loc"])
    name = ".".join(path)
    complaint = {"extra_forbidden": "No such field", "missing": "Required"}.get(
        fault["type"], fault["msg"].removeprefix("Value error, ").rstrip(".")
    )
    if path[:1] == ["rows"] and fault["type"] in ("is_instance_of", "list_type"):
        complaint = "`rows` is a list of rows, each a list of cells, as in [[1, 2]]"
        complaint += "; objects go in `records`" * (fault["type"] == "is_instance_of")
    steps = (step.replace("~", "~0").replace("/", "~1") for step in path)
    pointer = "/".join(["#", *steps]) if source == "body" else name
    return FieldError(f"{f'`{name}`' if name else 'The body'}: {complaint}.", pointer)
