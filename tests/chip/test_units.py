import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chipsandbox.core import SandboxError, units
from chipsandbox.core.units import Delay, Rate

MIB = 2**20


@pytest.mark.parametrize(
    ("parse", "spellings", "expected"),
    [
        (
            units.parse_size,
            [
                "32 MiB",
                "32MB",
                "32 mb",
                "32M",
                "32,768 KiB",
                "0.03125 GB",
                "256 Mbit",
                "32\u00a0MiB",
                32 * MIB,
            ],
            32 * MIB,
        ),
        (
            units.parse_rate,
            ["900 GB/s", "0.9TB/s", "900 gb/s", "7200 Gb/s", "7.2 Tbps", "900 GBps", "9e11", "900 GB / sec"],
            Rate(9e11),
        ),
        (units.parse_rate, ["2048 B/clk", "2 KiB/cycle", "2048 bytes per clock"], Rate(2048, per_clock=True)),
        (units.parse_frequency, ["1.83 GHz", "1830MHz", "1,830 mhz", "1,83 GHz", 1.83e9], 1.83e9),
        (units.parse_delay, ["1.5 us", "1.5 µs", "1500ns", "1.5 usec", 1.5e-6], Delay(1.5e-6)),
        (units.parse_delay, ["30 clk", "30 cycles"], Delay(30, in_clocks=True)),
        (units.parse_power, ["1.2 kW", "1200w", "1_200", 1200], 1200),
        (units.parse_area, ["12 mm2", "12 mm²", "12mm^2", 12], 12),
        (units.parse_process, ["4 nm", "N4", "4NP", 4], 4),
        (units.parse_energy_per_byte, ["32 pJ/B", "4 pJ/bit", "4 pJ/b", "0.032 nJ/byte"], 32e-12),
        (units.parse_number, ["85%", "0.85", ".85"], 0.85),
        (units.parse_count, ["4,096", "4096", 4096.0], 4096),
    ],
)
def test_usual_spellings_agree(parse, spellings, expected):
    assert [parse(text) for text in spellings] == [expected] * len(spellings)


@pytest.mark.parametrize(
    "value",
    [
        "",
        "MiB",
        "32 GHz",
        "16 Gb",
        "nan",
        "1e999",
        "1.2.3 MB",
        "10³",
        float("inf"),
        float("nan"),
        True,
        [1],
        None,
    ],
)
def test_what_is_not_a_size_is_refused(value):
    with pytest.raises(SandboxError):
        units.parse_size(value)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.floats(1e-15, 1e17), st.integers(0, 2**50))
def test_formatting_reads_back_exactly(value, size):
    assert units.parse_size(units.format_size(size)) == size
    assert units.parse_frequency(units.format_frequency(value)) == value
    assert units.parse_power(units.format_power(value)) == value
    assert units.parse_energy_per_byte(units.format_energy_per_byte(value)) == value
    for clocked in (False, True):
        assert units.parse_rate(str(Rate(value, clocked))) == Rate(value, clocked)
        assert units.parse_delay(str(Delay(value, clocked))) == Delay(value, clocked)


def test_rates_and_delays_in_clocks_follow_the_clock():
    assert (Rate(64, per_clock=True).at(2e9), Rate(64).at(2e9)) == (128e9, 64)
    assert (Delay(30, in_clocks=True).at(2e9), Delay(1e-6).at(2e9)) == (15e-9, 1e-6)


def test_shown_figures_are_rounded():
    assert units.show_time(0.00099996) == "1 ms"
    assert units.show_time(1.234e-5) == "12.3 µs"
    assert units.show_size(1000 * MIB) == "1,000 MiB"
    assert units.show_si(9.894e14, "FLOP/s") == "989 TFLOP/s"
