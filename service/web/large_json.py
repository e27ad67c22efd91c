"""JSON to Python in pieces, so that a thread which parses a large body lets the others run.

orjson holds the GIL for a whole call. A compiled scan, which doesn't, finds the commas at which a
large array or object may be cut, and orjson parses and checks each piece.
"""

from contextlib import suppress
from typing import Any

import numpy as np
import orjson

from learner.arrays import Array
from learner.compiled import kernel

PIECE_BYTES = 2**18
# Each level scans its bytes again. No body of ours has its bulk deeper than this.
_MAX_LEVELS = 6
_QUOTE, _BACKSLASH, _COMMA, _COLON = b'"\\,:'
_OPEN_ARRAY, _CLOSE_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"
_SPACES = tuple(b" \t\n\r")


def from_json(text: bytes | memoryview, piece_bytes: int = PIECE_BYTES) -> Any:
    """The same value, or the same error, as `orjson.loads`."""
    if len(text) > piece_bytes:
        # A piece's error has the wrong position, so the whole is parsed for the right one.
        with suppress(ValueError):
            return _parse(np.frombuffer(text, np.uint8), piece_bytes, _MAX_LEVELS)
    return orjson.loads(text)


def warm_up_parsing() -> None:
    from_json(b"[0,0]", piece_bytes=1)


def _parse(text: Array, piece_bytes: int, levels: int) -> Any:
    text = _trimmed(text)
    ends = text[:1].tobytes(), text[-1:].tobytes()
    if len(text) <= piece_bytes or not levels or ends not in ((b"[", b"]"), (b"{", b"}")):
        return orjson.loads(text.data)
    whole: Any = [] if ends[0] == b"[" else {}
    add = whole.extend if ends[0] == b"[" else whole.update
    members, start = text[1:-1], 0
    while start <= len(members):
        piece = members[start : start + _cut(members[start:], _COMMA, piece_bytes)]
        if len(piece) <= piece_bytes:
            part = orjson.loads(piece.tobytes().join(ends))
        elif ends[0] == b"[":
            part = [_parse(piece, piece_bytes, levels - 1)]
        else:
            colon = _cut(piece, _COLON, 0)
            (key,) = orjson.loads(b"{%b:0}" % piece[:colon].tobytes())
            part = {key: _parse(piece[colon + 1 :], piece_bytes, levels - 1)}
        if not part:
            raise ValueError("a comma with no member beside it")
        add(part)
        start += len(piece) + 1
    return whole


@kernel
def _cut(text: Array, mark: int, wanted: int) -> int:
    """The last outermost `mark` among the first `wanted` bytes, else the first, else the end."""
    depth, found = 0, -1
    in_string = escaped = False
    for place in range(len(text)):
        byte = text[place]
        if place > wanted and found >= 0:
            return found
        if in_string:
            in_string = escaped or byte != _QUOTE
            escaped = not escaped and byte == _BACKSLASH
        elif byte == _QUOTE:
            in_string = True
        elif byte in (_OPEN_ARRAY, _OPEN_OBJECT):
            depth += 1
        elif byte in (_CLOSE_ARRAY, _CLOSE_OBJECT):
            depth -= 1
        elif depth == 0 and byte == mark:
            found = place
    return found if found >= 0 else len(text)


@kernel
def _trimmed(text: Array) -> Array:
    start, stop = 0, len(text)
    while start < stop and text[start] in _SPACES:
        start += 1
    while start < stop and text[stop - 1] in _SPACES:
        stop -= 1
    return text[start:stop]
