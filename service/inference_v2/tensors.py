"""Tensors to arrays and back, as JSON or as the binary tensor extension lays them out.

Binary data is little-endian and row by row. An element of BYTES is its length in four bytes, and
then its text in UTF-8.
"""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from learner.arrays import Array
from service.datasets.columns import check_row_lengths
from service.errors import Invalid, Malformed, quoted
from service.inference_v2.schemas import Datatype, InputTensor

# struct and numpy read these codes alike.
_CODES = {
    "BOOL": "?", "FP16": "e", "FP32": "f", "FP64": "d",
    "INT8": "b", "INT16": "h", "INT32": "i", "INT64": "q",
    "UINT8": "B", "UINT16": "H", "UINT32": "I", "UINT64": "Q",
}  # fmt: skip
_DATATYPES: dict[str, Datatype] = {"b": "BOOL", "i": "INT64", "u": "UINT64", "f": "FP64"}
_LENGTH = struct.Struct("<I")
_PIECE_VALUES = 2**15


def split_binary(tensors: Sequence[InputTensor], binary: memoryview) -> list[memoryview | None]:
    """Each tensor's share of the bytes that follow the JSON; None for one that has `data`."""
    shares: list[memoryview | None] = []
    used = 0
    for tensor in tensors:
        size = (tensor.parameters or {}).get("binary_data_size")
        if (size is None) == (tensor.data is None):
            raise _invalid(tensor, "needs either `data` or the parameter `binary_data_size`")
        if size is not None and (type(size) is not int or size < 0):
            raise _invalid(tensor, "needs a whole number of bytes as its `binary_data_size`")
        shares.append(None if size is None else binary[used : used + size])
        used += size or 0
    if used != len(binary):
        raise Malformed(
            "malformed_request",
            f"The inputs declare {used:,} bytes of binary data, but {len(binary):,} follow the "
            "JSON, whose length is the header Inference-Header-Content-Length.",
        )
    return shares


def read_tensor(tensor: InputTensor, binary: memoryview | None) -> Array:
    size = math.prod(tensor.shape)
    if binary is None:
        values = _from_list(tensor, _flat(tensor, tensor.data or [], size))
    elif tensor.datatype == "BYTES":
        values = _texts(tensor, binary, size)
    else:
        dtype = np.dtype(f"<{_CODES[tensor.datatype]}")
        if len(binary) != (needed := size * dtype.itemsize):
            raise _invalid(tensor, f"has {len(binary):,} bytes, where its shape needs {needed:,}")
        values = np.frombuffer(binary, dtype)
        # Copied, because the bytes start wherever the JSON ends, and kernels want them aligned.
        values = values.view(np.uint8) != 0 if tensor.datatype == "BOOL" else values.copy()
    return values.reshape(tensor.shape)


def datatype_of(array: Array) -> Datatype:
    return _DATATYPES.get(array.dtype.kind, "BYTES")


def to_binary(array: Array) -> bytes:
    if (datatype := datatype_of(array)) != "BYTES":
        return array.astype(f"<{_CODES[datatype]}", copy=False).tobytes()
    texts = array.ravel().tolist()
    elements = {text: _LENGTH.pack(len(text.encode())) + text.encode() for text in set(texts)}
    return b"".join([elements[text] for text in texts])


def _flat(tensor: InputTensor, data: list[Any], size: int) -> list[Any]:
    nested = len(tensor.shape) == 2 and len(data) == tensor.shape[0] > 0
    if nested and all(isinstance(row, list) for row in data):
        source = f"the shape of {quoted(tensor.name)} needs"
        check_row_lengths(data, tensor.shape[1], source, "inputs")
        return [value for row in data for value in row]
    if len(data) != size:
        raise _invalid(tensor, f"has {len(data):,} values, where its shape needs {size:,}")
    return data


def _from_list(tensor: InputTensor, values: list[Any]) -> Array:
    if tensor.datatype in ("BYTES", "BOOL"):
        kind = str if tensor.datatype == "BYTES" else bool
        for value in values:
            if value is not None and not isinstance(value, kind):
                raise _wrong_value(tensor, value)
        return np.array(values, object)
    code = _CODES[tensor.datatype]
    packed = bytearray()
    for start in range(0, len(values), _PIECE_VALUES):
        piece = values[start : start + _PIECE_VALUES]
        try:
            packed += struct.pack(f"<{len(piece)}{code}", *piece)
        except (struct.error, OverflowError):
            packed += b"".join([_packed(tensor, value) for value in piece])
    return np.frombuffer(packed, f"<{code}")


def _packed(tensor: InputTensor, value: Any) -> bytes:
    try:
        return struct.pack(f"<{_CODES[tensor.datatype]}", math.nan if value is None else value)
    except (struct.error, OverflowError):
        raise _wrong_value(tensor, value) from None


def _texts(tensor: InputTensor, binary: memoryview, size: int) -> Array:
    """An empty element is a missing cell, which binary data can't otherwise say."""
    texts, end = list[str | None](), 0
    try:
        while len(texts) < size and end + _LENGTH.size <= len(binary):
            start = end + _LENGTH.size
            end = start + _LENGTH.unpack_from(binary, end)[0]
            texts.append(str(binary[start:end], "utf-8") or None)
    except UnicodeDecodeError:
        raise _invalid(tensor, f"has an element that is not UTF-8, at place {len(texts)}") from None
    if len(texts) < size or end != len(binary):
        raise _invalid(tensor, f"must hold {size:,} elements, each its length and then its bytes")
    return np.array(texts, object)


def _wrong_value(tensor: InputTensor, value: object) -> Invalid:
    return _invalid(tensor, f"holds {quoted(value)}, which is no {tensor.datatype}")


def _invalid(tensor: InputTensor, complaint: str) -> Invalid:
    return Invalid("invalid_tensor", f"The input {quoted(tensor.name)} {complaint}.")
