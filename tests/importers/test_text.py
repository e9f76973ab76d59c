"""Decoding, and the one grammar of numbers and of formulas."""

import random

import pytest

from chipsandbox.core import SandboxError
from chipsandbox.core.formats.formulas import Figure, evaluate, size_of
from chipsandbox.core.formats.text import decode
from chipsandbox.core.units import parse_number, typed_number


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rare_characters_are_never_garbled(encoding):
    pick = random.Random(0)
    for first, last in [(0x4E00, 0x9FFF), (0xA1, 0x17F), (0x2190, 0x2300)] * 10:
        name = "".join(chr(pick.randrange(first, last)) for _ in range(pick.randint(2, 30)))
        text = f'format = 1\nname = "{name}"\nnotes = "柄爹倔傈柄"\n' + "cores = 4\n" * pick.randrange(200)
        assert decode(text.encode(encoding), "file") == text


def test_a_stray_byte_in_utf8_is_refused():
    with pytest.raises(SandboxError, match="save it as UTF-8"):
        decode('format = 1\nname = "Café über"\n# '.encode() + b"\xe9\n", "file")


@pytest.mark.parametrize(
    "text", ["1234567.5", "1,234,567.5", "1.234.567,5", "1 234 567,5", "1'234'567.5", "1.2345675e6"]
)
def test_settings_and_parameters_read_numbers_alike(text):
    assert typed_number(text) == parse_number(text) == 1234567.5


def test_sizes_and_conditions_share_their_arithmetic():
    formula = "max(0.1 * 30, 2) + n // 2 - ceil(n / 4)"
    assert size_of(formula, {"n": 7}) == evaluate(formula, lambda name: Figure(7)).value == 4
