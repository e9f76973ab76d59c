"""Whatever is imported can be simulated."""

from pathlib import Path

import pytest
from support.onnx_models import assorted, attention_layers, saved, small_cnn

from chipsandbox.core import load_chip, load_workload, simulate

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize("chip", ["tpu-v5e", "h100"])
def test_each_kind_of_file_simulates_with_all_its_flops(tmp_path, chip):
    paths = [
        SAMPLES / name for name in ("ops.toml", "transformer.toml", "config.json", "conv.csv", "gemm.csv")
    ]
    paths += [
        saved(make(), tmp_path / f"{make.__name__}.onnx") for make in (assorted, attention_layers, small_cnn)
    ]
    for workload in map(load_workload, paths):
        result = simulate(load_chip(chip), workload)
        assert result.flops == pytest.approx(workload.graph().flops)
        assert 0 < result.flops / result.peak_flops_per_s < result.time_s


def test_a_scale_sim_chip_takes_scale_sim_s_cycles(tmp_path):
    (tmp_path / "layer.csv").write_text("fc,100,70,50")
    chip = load_chip(SAMPLES / "array.cfg")
    result = simulate(chip, load_workload(tmp_path / "layer.csv"))
    # Output stationary on 16 x 32: ceil(M / R) ceil(N / C) (R + C + K - 2).
    assert result.parts["mxu"].busy_cycles == pytest.approx(7 * 3 * (16 + 32 + 50 - 2))
