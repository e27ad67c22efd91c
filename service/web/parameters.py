"""Parameters that several routes take."""

import hashlib
import re
from typing import Annotated

from fastapi import Depends, Header, Query, Request

from service.storage.catalog import Idempotency
from service.storage.ids import ID_PATTERN

MAX_WAIT_SECONDS = 60


async def _wait_seconds(
    prefer: Annotated[
        str | None,
        Header(
            alias="Prefer",
            description=f"`wait=N` delays the answer until the fit ends, for at most N seconds "
            f"({MAX_WAIT_SECONDS} at most).",
        ),
    ] = None,
) -> float:
    # RFC 7240 has a server ignore preferences that it doesn't understand.
    match = re.search(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', prefer or "", re.IGNORECASE)
    return min(float(match[1]), MAX_WAIT_SECONDS) if match else 0.0


async def _json_idempotency(request: Request, key: "IdempotencyKey" = None) -> Idempotency | None:
    if key is None:
        return None
    return Idempotency(key, hashlib.sha256(await request.body()).hexdigest())


WaitSeconds = Annotated[float, Depends(_wait_seconds)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="A repeat of the call with the same key answers what the first one made.",
    ),
]
JsonIdempotency = Annotated[Idempotency | None, Depends(_json_idempotency)]

_CURSOR = "The `next_cursor` of the page before."
Limit = Annotated[int, Query(ge=1, le=10_000, description="The most items to answer.")]
IdCursor = Annotated[str | None, Query(pattern=ID_PATTERN, description=_CURSOR)]
OffsetCursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,15}$", description=_CURSOR)]


def offset_of(cursor: str | None) -> int:
    return int(cursor or 0)


def cursor_at(offset: int, n_items: int) -> str | None:
    return str(offset) if offset < n_items else None
