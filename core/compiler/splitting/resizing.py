"""Smaller copies of ops and tensors."""

import functools
import math
from dataclasses import replace
from typing import TypeVar

from ...workload.builder import part
from ...workload.ops import Attention, Matmul, Tensor

Product = TypeVar("Product", Matmul, Attention)

_ROUNDING = 1 - 1e-12  # so that a share which divides evenly is not rounded up


@functools.lru_cache(maxsize=256)
def divisors(number: int) -> tuple[int, ...]:
    small = [each for each in range(1, math.isqrt(number) + 1) if number % each == 0]
    return tuple(sorted({*small, *(number // each for each in small)}))


def portion(count: int, share: float) -> int:
    return max(math.ceil(count * share * _ROUNDING), 1)


def scaled(tensor: Tensor, share: float) -> Tensor:
    return tensor if share == 1.0 else part(tensor, portion(tensor.elements, share))


def doing(op: Product, useful_flops: float) -> Product:
    """`op`, of whose work only `useful_flops` count. The rest is repeated on other chips, or is padding."""
    flops = op.flops
    return op if flops <= useful_flops else replace(op, useful=op.useful * useful_flops / flops)
