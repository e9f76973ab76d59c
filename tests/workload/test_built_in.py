"""The built-in workloads against published counts and hand calculations."""

import pickle

import pytest
from support.graphs import assert_well_formed, op_named, ops_of, products, share

from chipsandbox.core import SandboxError, load_workload
from chipsandbox.core.formats.workloads.loading import workload_presets
from chipsandbox.core.workload.ops import Collective, Gather, Matmul

# Parameters, weight FLOPs per token, attention FLOPs per query-key pair, and 16-bit KV bytes per token.
LANGUAGE_MODELS = {
    "llama3-8b": (8_030_261_248, 15_009_316_864, 524_288, 131_072),
    "llama3-70b": (70_553_706_496, 139_003_428_864, 2_621_440, 327_680),
    "mixtral-8x7b": (46_702_792_704, 25_497_174_016, 524_288, 131_072),
    "gpt2": (124_439_808, 247_064_064, 36_864, 36_864),
    "gpt3-175b": (174_604_259_328, 349_127_467_008, 4_718_592, 4_718_592),
}


def variants():
    for name, workload in workload_presets().items():
        phases = next((p.choices for p in workload.parameters if p.name == "phase"), [None])
        for phase in phases:
            for chips in {workload.params["chips"], 3, 8} if "chips" in workload.params else (None,):
                params = {key: value for key, value in {"phase": phase, "chips": chips}.items() if value}
                yield pytest.param(name, params, id=f"{name}-{phase}-{chips}")


@pytest.mark.parametrize(("name", "params"), list(variants()))
def test_every_preset_makes_a_well_formed_graph(name, params):
    assert_well_formed(load_workload(name, **params).graph())


@pytest.mark.parametrize("name", LANGUAGE_MODELS)
@pytest.mark.parametrize(("batch", "seq"), [(1, 1024), (3, 77), (7, 1)])
def test_language_models_have_their_published_counts(name, batch, seq):
    parameters, per_token, per_pair, kv_bytes = LANGUAGE_MODELS[name]
    prefill = load_workload(name, batch=batch, seq=seq)
    decode, train = prefill.with_params(phase="decode"), prefill.with_params(phase="train")
    assert prefill.graph().flops == batch * (seq * per_token + seq * (seq + 1) // 2 * per_pair)
    assert decode.graph().flops == batch * (per_token + seq * per_pair)
    assert train.graph().flops == 3 * prefill.graph().flops
    assert {w.graph().parameter_count for w in (prefill, decode, train)} == {parameters}
    assert (prefill.graph().items, decode.graph().items) == (batch * seq, batch)
    longer = decode.with_params(seq=seq + 10)
    assert longer.graph().footprint_bytes - decode.graph().footprint_bytes == 10 * batch * kv_bytes


@pytest.mark.parametrize(
    ("name", "parameters", "macs"),
    [
        ("bert-large", 335_141_888, 335_007_449_088 // 2),
        ("vit-b", 86_567_656, 17_563_828_224),
        ("resnet50", 25_557_032, 4_089_184_256),
        ("resnet18", 11_689_512, 1_814_073_344),
    ],
)
def test_encoders_and_vision_models_have_their_published_counts(name, parameters, macs):
    workload = load_workload(name, batch=5)
    assert (workload.graph().parameter_count, workload.graph().flops) == (parameters, 5 * 2 * macs)
    assert workload.with_params(phase="train").graph().flops == 3 * 5 * 2 * macs


def test_dlrm_has_mlperf_s_tables_and_dense_layers():
    full = load_workload("dlrm", table_scale=1)
    (lookup,) = ops_of(full, Gather)
    assert sum(table.rows for table in lookup.tables) == 204_184_588
    assert sum(table.lookups for table in lookup.tables) == 214 * 4096
    assert full.graph().flops == 2 * 16_030_464 * 4096
    assert load_workload("dlrm", dtype="fp32").graph().footprint_bytes < 16 * 2**30
    assert [op.scatter for op in ops_of(full.with_params(phase="train"), Gather)] == [False, True]


def test_training_holds_sixteen_bytes_a_parameter_and_the_saved_activations():
    short, long = (load_workload("llama3-8b", phase="train", seq=seq).graph() for seq in (1, 1025))
    assert short.footprint_bytes == pytest.approx(16 * 8_030_261_248, rel=1e-3)
    # At least the feed-forward's gate, up and product, in each layer.
    assert long.footprint_bytes - short.footprint_bytes > 1024 * 32 * 3 * 14336 * 2


def test_tensor_parallelism_divides_the_work_and_adds_two_exchanges_a_layer():
    one, eight = (share(load_workload("llama3-70b", chips=chips)).graph for chips in (1, 8))
    assert eight.flops * 8 == one.flops
    assert eight.footprint_bytes == pytest.approx(one.footprint_bytes / 8, rel=0.01)
    exchanges = [
        (b.repeat, op.source.elements) for b in eight.blocks for op in b.ops if isinstance(op, Collective)
    ]
    assert exchanges == [(1, 2048 * 8192), (80, 2048 * 8192), (80, 2048 * 8192)]
    assert "evenly" in share(load_workload("llama3-70b", chips=3)).graph.warnings[0]


def test_one_token_reads_only_its_two_experts():
    decode = load_workload("mixtral-8x7b", phase="decode")
    assert op_named(decode, "down").b.elements == 2 * 14336 * 4096
    assert op_named(decode.with_params(batch=64), "down").b.elements == 8 * 14336 * 4096


def test_weights_activations_and_cache_may_differ_in_type():
    workload = load_workload("llama3-8b", dtype="float16", weight_dtype="INT4", kv_dtype="fp8")
    qkv, attention = op_named(workload, "qkv"), op_named(workload, "attention")
    assert (qkv.a.dtype, qkv.b.dtype, attention.kv.dtype, attention.q.dtype) == (
        "fp16",
        "int4",
        "fp8",
        "fp16",
    )


def test_single_ops():
    assert products(load_workload("gemm", m=3, n=5, k=7, batch=2)) == [(3, 5, 7, 2)]
    conv = load_workload("conv", batch=2, height=9, width=7, channels=8, filters=8, groups=8, stride=2)
    assert products(conv) == [(2 * 5 * 4, 1, 9, 8)]
    assert products(conv.with_params(padding="valid")) == [(2 * 4 * 3, 1, 9, 8)]
    (decode,) = ops_of(
        load_workload("attention", phase="decode", batch=2, seq=100, heads=8, kv_heads=2, head_dim=16)
    )
    assert (decode.flops, decode.kv.elements, decode.new_kv.elements) == (4 * 2 * 8 * 100 * 16, 12800, 128)
    (add,) = ops_of(load_workload("elementwise", elements=10))
    assert [tensor.elements for tensor in add.reads + add.writes] == [10, 10, 10]
    (lookup,) = ops_of(load_workload("embedding", rows=50, dim=4, lookups=10, pooling=4))
    assert (lookup.store.elements, lookup.pooled.elements) == (200, 12)


def test_serving_draws_its_lengths_from_the_seed():
    serving = load_workload("serving")
    assert serving.graph(1).flops == load_workload("serving").graph(1).flops != serving.graph(2).flops
    assert all(op.varying for op in ops_of(serving, Matmul))
    assert len(ops_of(serving.with_params(requests=10_000))) == len(ops_of(serving)) < 100


def test_serving_requests_that_are_alike_costs_their_prefills_and_steps():
    graph = load_workload("serving", requests=12, prompt=100, output=4, spread=0, batch=6).graph()
    _, per_token, per_pair, _ = LANGUAGE_MODELS["llama3-8b"]
    logits = 2 * 4096 * 128_256
    prefill = 100 * (per_token - logits) + logits + 5050 * per_pair
    assert graph.flops == 12 * (prefill + 3 * per_token + (101 + 102 + 103) * per_pair)
    assert graph.items == 12 * 4


def test_a_workload_is_a_value():
    workload = load_workload("GEMM", m="4k", n="1,000", k=" 1e3 ")
    assert [workload.params[name] for name in "mnk"] == [4096, 1000, 1000]
    assert workload.graph(1) is workload.graph(2)
    assert workload.with_params(m=4096) is workload
    assert (
        pickle.loads(pickle.dumps(workload)) == workload == load_workload(workload.source, **workload.params)
    )
    with pytest.raises(TypeError):
        workload.params["m"] = 1


@pytest.mark.parametrize(
    "value", [0, -1, 1.5, float("nan"), float("inf"), 2**31 + 1, 10**5000, "", "1 2", True, None], ids=type
)
def test_an_impossible_size_is_refused(value):
    with pytest.raises(SandboxError, match="gemm: m must be a whole number from 1 to"):
        load_workload("gemm", m=value)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("lama3-8b", {}, "did you mean 'llama3-8b'"),
        ("gpt2", {"bacth": 2}, "did you mean 'batch'"),
        ("gpt2", {"phase": "fit"}, "prefill, decode, train"),
        ("gemm", {"dtype": "fp7"}, "fp32, tf32"),
        ("gemm", dict.fromkeys("mnk", 2**21), "FLOPs"),
        ("gpt2", {"batch": 2**31, "seq": 2**31}, "must be from 1 to"),
        ("attention", {"kv_heads": 5}, "must divide"),
        ("attention", {"causal": 2}, "true or false"),
        ("conv", {"groups": 3}, "must divide"),
        ("dlrm", {"batch": 2**30}, "lookups"),
    ],
)
def test_refusals_say_what_would_be_right(name, params, message):
    with pytest.raises(SandboxError, match=message):
        load_workload(name, **params)
