"""Checks on the arguments that the analyses share."""

from numbers import Integral

from ..errors import SandboxError
from ..units import quote

MOST_SEED = 2**63 - 1


def whole_number(name: str, value: object, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise SandboxError(f"{name} is {quote(value)}; use a whole number from {least} to {most}")
    return int(value)
