"""Graphs as frameworks really export them, against their own FLOP counters and hand calculations."""

import csv
import pickle
from pathlib import Path

import pytest
from support.graphs import assert_well_formed, ops_of

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.workload.ops import Attention, Gather, Matmul

SAMPLES = Path(__file__).parent / "samples"
FIELD = list(csv.DictReader((SAMPLES / "field" / "expected.csv").read_text(encoding="utf-8").splitlines()))
H100_PEAKS = {"bf16": 989e12, "int8": 1979e12}


def exported(name, **params):
    return load_workload(SAMPLES / "exports" / name, **params)


@pytest.mark.parametrize("case", FIELD, ids=lambda case: case["file"])
def test_field_cases(case):
    params = dict(pair.split("=") for pair in case["parameters"].split())
    work = load_workload(SAMPLES / "field" / case["file"], **params)
    assert_well_formed(work.graph())
    assert (work.graph().flops, work.graph().warnings) == (int(case["expected_matrix_flops"]), ())
    result = simulate(load_chip("h100"), work)
    if case["expected_weight_bytes"]:
        assert result.weight_bytes == int(case["expected_weight_bytes"])
    if case["expected_product_type"]:
        assert result.peak_flops_per_s == pytest.approx(H100_PEAKS[case["expected_product_type"]], rel=0.01)


def masked(kept):
    """The FLOPs of the scores left out, in two layers of two sequences of 48, with four heads of 8."""
    return 2 * 2 * 4 * (48 * 48 - kept) * 4 * 8


CAUSAL, WINDOWED = 48 * 49 // 2, 16 * 17 // 2 + 32 * 16


@pytest.mark.parametrize(
    ("name", "flops", "weight_bytes", "attention"),
    [
        # The first figure of each is from torch's FLOP counter, and the bytes are those of the state_dict.
        ("llama", 5_308_416 - masked(CAUSAL), 86_656, (2, True, 0)),  # its embedding is tied
        ("llama-core", 5_308_416 - masked(CAUSAL), 86_656, (2, True, 0)),
        ("llama-dyn", 5_308_416 - masked(CAUSAL), 98_944, (2, True, 0)),
        ("mistral-eager", 5_308_416 - masked(WINDOWED), 98_944, (2, True, 16)),
        ("mixtral-batched", 7_716_864 - masked(CAUSAL), 123_712, (2, True, 0)),
        ("mixtral-grouped", 7_716_864 - masked(CAUSAL), 123_712, (2, True, 0)),
        ("gpt2", 6_488_064 - masked(CAUSAL), 122_368, (4, True, 0)),
        ("t5", 4_325_376, 78_976, (4, False, 0)),
        ("swin", 11_468_800, 88_152, (2, False, 0)),
        ("resnet-core", 1_417_472, 14_448, None),
        ("moe-loop", 270_336, 16_640, None),
        ("scan", 5 * 2 * 8 * 16 * 16, 5 * 16 * 16 * 4, None),
    ],
)
def test_torch_exports(name, flops, weight_bytes, attention):
    work = exported(f"{name}.pt2")
    assert_well_formed(work.graph())
    assert (work.graph().flops, work.graph().weight_bytes) == (flops, weight_bytes)
    assert {(op.kv_heads, op.causal, op.window) for op in ops_of(work, Attention)} == {attention} - {None}
    assert not [warning for warning in work.graph().warnings if "These ops" in warning]
    assert simulate(load_chip("tpu-v4"), work).flops == pytest.approx(flops)


LAYER = 32 * (32 + 16 + 16 + 32 + 2 * 64)  # weights of the products in a layer of the JAX decoder
DECODER = (3 * (2 * 96 * LAYER + 8 * CAUSAL * 32) + 2 * 96 * 32 * 96, 2 * (3 * (LAYER + 32) + 96 * 32))


@pytest.mark.parametrize(
    ("name", "flops", "weight_bytes"),
    [
        ("decoder", *DECODER),
        ("decoder-generic", *DECODER),
        ("tril", 8 * CAUSAL * 32, 0),
        ("decode", 2 * 4 * 64 * 32, 0),
        # A convolution, a depthwise one, a transposed one, then a product in loops of 5 and 3 trips.
        ("cnn", 2 * (512 * 8 * 27 + 128 * 8 * 9 + 128 * 8 * 16 + 15 * 2 * 16), 4 * (216 + 72 + 128 + 16)),
        ("moe-tpu", 2 * (64 * 16 * 4 + 128 * 2 * 16 * 32), 2 * (64 + 2 * 4 * 16 * 32)),
        ("int8", 2 * 2 * 64 * 16 * 32, 2 * 512 + 2 * 32),
        ("grad", 2 * 64 * (2 * 16 * 32 + 2 * 32 * 8), None),
    ],
)
def test_jax_exports(name, flops, weight_bytes):
    work = exported(f"{name}.mlir")
    assert_well_formed(work.graph())
    assert work.graph().flops == flops and weight_bytes in (None, work.graph().weight_bytes)
    assert not [warning for warning in work.graph().warnings if "These ops" in warning]
    assert simulate(load_chip("h100"), work).flops == pytest.approx(flops)


def test_dynamic_sizes_are_parameters_and_the_mask_follows_them():
    work = pickle.loads(pickle.dumps(exported("llama-dyn.pt2"))).with_params(batch=3, seq="32k")
    op = ops_of(work, Attention)[0]
    assert (op.batch, op.q_len, op.kv_len, op.causal, work.graph().warnings) == (3, 32768, 32768, True, ())
    assert ops_of(work, Gather)[0].tables[0].lookups == 3 * 32768


def test_types_can_be_changed():
    work = exported("llama.pt2", dtype="bf16", weight_dtype="int8")
    assert {(op.a.dtype, op.b.dtype) for op in ops_of(work, Matmul)} == {("bf16", "int8")}
    assert work.graph().weight_bytes == 86_656 / 4


def test_a_scanned_layer_is_simulated_once_with_weights_of_its_own():
    (block,) = [block for block in exported("decoder.mlir").graph().blocks if block.repeat > 1]
    weights = [op.b for op in block.ops if isinstance(op, Matmul)]
    assert (block.repeat, {w.role for w in weights}, sum(w.elements for w in weights)) == (
        3,
        {"weight"},
        LAYER,
    )


def test_a_cache_is_written_in_place():
    work = exported("decode.mlir")
    assert ops_of(work, Attention)[0].kv.role == "state"
    assert [t.elements for op in ops_of(work) for t in op.writes if t.role == "state"] == [2 * 2 * 8] * 2
