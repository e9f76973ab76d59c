"""Reads an ONNX file's structure, stepping over its weights in the protobuf encoding."""

import math
import mmap
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from ....errors import SandboxError
from ....limits import MAX_NESTING, MAX_ONNX_GRAPH_BYTES, MAX_OPS
from ....workload.workload import Progress
from ...inputs import open_input
from .shapes import is_followed

_SMALL_BYTES = 1024  # smaller messages are kept whole: their values may be shapes
# By message: the fields that can hold tensors, and the messages in them. Numbers are from onnx.proto.
_HOLDERS = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
_TENSOR_DATA = (4, 5, 6, 7, 9, 10, 11)
_FIXED_BYTES = {1: 8, 5: 4}  # by wire type
_MAX_FIELDS = 8 * MAX_OPS  # a node, its weights and their declared shapes
_MOST_SHORT, _MOST_COSTLY = 25 * MAX_OPS, 6 * MAX_OPS
_COSTLY_TAGS = [number << 3 | 2 for number in (5, 7, 10, 11, 15)]  # of attributes, tensors and graphs
_ATTRIBUTE_BYTES = 8 * 2**20  # in long lists, whose numbers each take 16 once parsed
_MASK_BYTES = 24 * 2**20  # of all the large tensors whose data is kept


def skim_model(path: Path, progress: Progress) -> onnx.ModelProto:
    """The model, in which large tensors other than masks have their names, types and shapes but no data."""
    with open_input(path) as file:
        try:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                if data[:23] == b"version https://git-lfs":
                    raise SandboxError("this is a Git LFS pointer; fetch the model with `git lfs pull`")
                skimmed = _Skimmer(data, progress).strip("model", 0, len(data), 0)
            _check_density(skimmed)
            return onnx.ModelProto.FromString(skimmed)
        except (DecodeError, IndexError, ValueError):
            raise SandboxError(f"{path} is not an ONNX model, or is damaged or cut short") from None
        except SandboxError as error:
            raise SandboxError(f"{path}: {error}") from None


def _check_density(encoded: bytes) -> None:
    """A message of two bytes takes 200 once it is parsed, so short ones are counted first.

    A short message or name is a tag and then a length that no printable character has.
    """
    data, tags = np.frombuffer(encoded, np.uint8), np.zeros(256, np.int64)
    for start in range(0, len(data), 2**20):
        piece = data[start : start + 2**20 + 1]
        tags += np.bincount(piece[:-1][piece[1:] < 32], minlength=256)
    if tags[2::8].sum() > _MOST_SHORT or tags[_COSTLY_TAGS].sum() > _MOST_COSTLY:
        raise SandboxError(f"it has more parts than the limit of {MAX_OPS:,} ops allows")


class _Skimmer:
    def __init__(self, data: mmap.mmap, progress: Progress) -> None:
        self.data = data
        self.progress = progress
        self.kept_bytes = self.fields = self.mask_bytes = self.attribute_bytes = 0

    def strip(self, message: str, start: int, end: int, depth: int) -> bytes:
        if depth > MAX_NESTING:
            raise SandboxError(f"its graphs are nested deeper than the limit of {MAX_NESTING}")
        pieces = []
        for number, first, body, last in self._fields(start, end):
            inner = _HOLDERS[message].get(number)
            if message == "tensor" and number in _TENSOR_DATA:
                continue
            if inner and last - body > _SMALL_BYTES:
                stripped = self.strip(inner, body, last, depth + 1)
                pieces += [_varint(number << 3 | 2), _varint(len(stripped)), stripped]
                continue
            self.kept_bytes += last - first
            self.attribute_bytes += (last - first) * (message == "attribute" and not inner)
            if self.attribute_bytes > _ATTRIBUTE_BYTES:
                raise SandboxError(
                    f"its attributes hold lists of over {_ATTRIBUTE_BYTES >> 20} MiB, the limit"
                )
            if self.kept_bytes > MAX_ONNX_GRAPH_BYTES:
                raise SandboxError(
                    f"even without its weights, it is over the limit of {MAX_ONNX_GRAPH_BYTES >> 20} MiB"
                )
            pieces.append(self.data[first:last])
        stripped = b"".join(pieces)
        if (
            message == "tensor"
            and self.mask_bytes + end - start <= _MASK_BYTES
            and len(stripped) < _SMALL_BYTES
        ):
            tensor = onnx.TensorProto.FromString(stripped)
            if is_followed(tensor) and end - start <= 16 * math.prod(tensor.dims):
                self.mask_bytes += end - start
                return self.data[start:end]
        return stripped

    def _fields(self, position: int, end: int) -> Iterator[tuple[int, int, int, int]]:
        """Each field's number, and where it starts, where its body starts and where it ends."""
        while position < end:
            self.fields += 1
            if self.fields % 1024 == 0:
                self.progress(position / len(self.data))
                if self.fields > _MAX_FIELDS:
                    raise SandboxError(f"it has more parts than the limit of {MAX_OPS:,} ops allows")
            tag, body = self._read_varint(position)
            if tag & 7 == 0:
                last = self._read_varint(body)[1]
            elif tag & 7 == 2:
                length, body = self._read_varint(body)
                last = body + length
            else:
                last = body + _FIXED_BYTES.get(tag & 7, end)
            if last > end or tag < 8:
                raise DecodeError
            yield tag >> 3, position, body, last
            position = last

    def _read_varint(self, position: int) -> tuple[int, int]:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.data[position]
            position += 1
            value |= (byte & 127) << shift
            if byte < 128:
                return value, position
        raise DecodeError


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
