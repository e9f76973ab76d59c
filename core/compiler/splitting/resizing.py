"""Smaller copies of ops and tensors."""

import functools
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from ...workload.builder import part
from ...workload.ops import Attention, Matmul, Tensor, Vector

Product = TypeVar("Product", Matmul, Attention)

_ROUNDING = 1 - 1e-12  # so that a share which divides evenly is not rounded up


@functools.lru_cache(maxsize=256)
def divisors(number: int) -> tuple[int, ...]:
    small = [each for each in range(1, math.isqrt(number) + 1) if number % each == 0]
    return tuple(sorted({*small, *(number // each for each in small)}))


def portion(count: int, share: float) -> int:
    return math.ceil(count * share * _ROUNDING) or 1


def scaled(tensor: Tensor, share: float) -> Tensor:
    return tensor if share == 1.0 else part(tensor, portion(tensor.elements, share))


def resized(op: Vector, reads: Iterable[Tensor], writes: Iterable[Tensor], share: float) -> Vector:
    """`op` on `share` of its elements. A search makes thousands, for which `replace` is too slow."""
    kind = (op.alu_ops, op.exp_ops, op.pointwise, op.varying, op.nonlinear, op.routes, op.quantizes)
    return Vector(op.name, tuple(reads), tuple(writes), portion(op.elements, share), *kind)


def doing(op: Product, useful_flops: float) -> Product:
    """`op`, of whose work only `useful_flops` count. The rest is repeated on other chips, or is padding."""
    flops = op.flops
    return op if flops <= useful_flops else replace(op, useful=op.useful * useful_flops / flops)
