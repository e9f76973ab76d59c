"""The tile search never makes a better chip slower."""

import itertools

import pytest

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.chip.costs import resolve


def worst_rise(chip, path, values, work):
    times_s = [simulate(chip.with_values({path: value}), work).time_s for value in values]
    return max(now / best for now, best in zip(times_s, itertools.accumulate(times_s, min), strict=True)) - 1


def test_a_chip_at_its_power_limit_keeps_its_large_tiles_when_bandwidth_would_allow_small_ones():
    chip, work = load_chip("l40s"), load_workload("gemm", m=8192, n=1024, k=1024)
    wide = chip.with_values({"l2.bandwidth": "12 TB/s"})
    limited, free = (simulate(each, work) for each in (wide, wide.with_values({"power_limit": "none"})))
    assert limited.losses["throttling"] > 0
    assert limited.parts["l2"].read_bytes < 0.8 * free.parts["l2"].read_bytes
    assert worst_rise(chip, "l2.bandwidth", ["2 TB/s", "4 TB/s", "8 TB/s", "12 TB/s"], work) < 0.03


@pytest.mark.parametrize(
    ("preset", "pad", "sizes", "shape"),
    [
        ("l40s", "smem", ["25 KiB", "62 KiB", "99 KiB", "200 KiB"], {"phase": "decode", "seq": 1024}),
        ("tpu-v5e", "vmem", ["32 MiB", "128 MiB", "512 MiB"], {"phase": "prefill", "seq": 807}),
    ],
)
def test_more_scratchpad_does_not_slow_attention(preset, pad, sizes, shape):
    chip = load_chip(preset)
    chip = chip.with_values({"power_limit": "none", f"{pad}.latency": resolve(chip).parts[pad].latency_s})
    work = load_workload("attention", batch=2, heads=32, kv_heads=1, head_dim=128, **shape)
    assert worst_rise(chip, f"{pad}.capacity", sizes, work) < 0.03
