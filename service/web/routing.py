"""How every route reads its body and writes its answer."""

import asyncio
from codecs import BOM_UTF8
from collections.abc import Callable, Coroutine, Mapping
from typing import Annotated, Any, TypeVar

import orjson
from fastapi import Request, Response
from fastapi.params import Form
from fastapi.routing import APIRoute
from pydantic import BaseModel, ByteSize, ConfigDict, Field, model_validator
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from service.encoding import to_json
from service.errors import Malformed, Problem, TooLarge, WrongMediaType
from service.storage.catalog import RowPage
from service.web.large_json import from_json

JSON = "application/json"
PROBLEM_JSON = "application/problem+json"
MULTIPART = "multipart/form-data"
_CURL_HINTS = {JSON: f"-H 'Content-Type: {JSON}'", MULTIPART: "-F file=@data.csv"}
# Parsed in a millisecond or two.
_QUICK_JSON_BYTES = 2**19
_MAX_FIELDS = 1000

Item = TypeVar("Item")
# A list whose check ends at its first fault, or a million bad items would make a million errors.
Many = Annotated[list[Item], Field(fail_fast=True)]


class RequestBody(BaseModel):
    """A misspelt field or a number in quotes is refused, never ignored or coerced."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, value: object) -> object:
        # Each unknown field would make an error of its own.
        if isinstance(value, dict) and len(value) > _MAX_FIELDS:
            raise ValueError(f"Has {len(value):,} fields, most of them unknown")
        return value


class JsonAnswer(Response):
    media_type = JSON

    def render(self, content: object) -> bytes:
        return to_json(content)


def problem_answer(
    path: str, problem: Problem, headers: Mapping[str, str] | None = None
) -> Response:
    """The Open Inference Protocol has its own form of error, and says 400 for a bad request."""
    if path == "/v2" or path.startswith("/v2/"):
        status = 400 if problem.status == 422 else problem.status
        return JsonAnswer({"error": problem.detail}, status, headers)
    return JsonAnswer(problem, problem.status, headers, PROBLEM_JSON)


def view(schema: type[BaseModel], row: object) -> Mapping[str, object]:
    """A catalog row's public fields. They were checked on the way in, so not again."""
    return {name: getattr(row, name) for name in schema.model_fields}


def page_view(schema: type[BaseModel], page: RowPage[Any]) -> Mapping[str, object]:
    return {"items": [view(schema, row) for row in page.rows], "next_cursor": page.next_cursor}


class StrictRoute(APIRoute):
    """Reads the body before FastAPI does, within its limit, so that each fault gets its name."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        if self.body_field is None:
            return handle
        read = _read_form if isinstance(self.body_field.field_info, Form) else _read_json

        async def read_and_handle(request: Request) -> Response:
            return await handle(await read(request))

        return read_and_handle


class _JsonRequest(Request):
    """A request whose body has been read and parsed."""

    def __init__(self, request: Request, body: bytes, parsed: object) -> None:
        super().__init__(request.scope, request.receive)
        self._received, self._parsed = body, parsed

    async def body(self) -> bytes:
        return self._received

    async def json(self) -> object:
        return self._parsed


async def read_body(request: Request) -> bytes:
    limit = request.app.state.settings.max_json_size
    receive, chunks = _limited(request, limit, "HERMITE_MAX_JSON_SIZE"), []
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(chunks)


async def parse_json(body: bytes) -> object:
    body = body.removeprefix(BOM_UTF8)
    try:
        # Unlike the standard parser, orjson refuses NaN, 1e999 and broken Unicode.
        if len(body) <= _QUICK_JSON_BYTES:
            return orjson.loads(body)
        return await asyncio.to_thread(from_json, body)
    except orjson.JSONDecodeError as error:
        near = error.doc[error.pos : error.pos + 20]
        raise Malformed(
            "invalid_json",
            f"The body is not valid JSON: {error.msg}"
            + (f" at line {error.lineno}, column {error.colno}, near {near!r}" if near else "")
            + ". Send UTF-8 and finite numbers, with null for a missing value.",
        ) from None


async def _read_json(request: Request) -> Request:
    require_media_type(request, JSON)
    body = await read_body(request)
    return _JsonRequest(request, body, await parse_json(body))


async def _read_form(request: Request) -> Request:
    require_media_type(request, MULTIPART)
    limit = request.app.state.settings.max_upload_size
    request = Request(request.scope, _limited(request, limit, "HERMITE_MAX_UPLOAD_SIZE"))
    await request.form(max_files=1)
    return request


def require_media_type(request: Request, wanted: str) -> None:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != wanted:
        raise WrongMediaType(
            "unsupported_media_type",
            f"This route takes {wanted}. With curl, pass {_CURL_HINTS[wanted]}.",
        )


def _limited(request: Request, limit: ByteSize, setting: str) -> Receive:
    def check(n_bytes: int) -> None:
        if n_bytes > limit:
            raise TooLarge(
                "body_too_large",
                f"The body is over the limit of {limit.human_readable(separator=' ')}. "
                f"Send less, or raise {setting}.",
            )

    headers = dict(request.scope["headers"])
    if headers.get(b"content-encoding", b"identity").lower() != b"identity":
        detail = "Send the body with no Content-Encoding. An uploaded file may itself be gzip."
        raise WrongMediaType("unsupported_encoding", detail)
    check(int(headers.get(b"content-length", 0)))
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    return receive
